#include "target/preload/process.h"

#include <asm/unistd.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "target/preload/call_gate.h"
#include "target/preload/queue.h"
#include "target/preload/sampler.h"
#include "target/preload/system_calls.h"

enum { MAPPINGS_SIZE = 12 << 10, MAIN_STACK_REACH = 1 << 20, MARKER_VALUE = 0x6d61726b };

/* glibc and uClibc-ng have the first, and musl the second. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                      void *object) __attribute__((weak));
int pthread_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void))
    __attribute__((weak));

uintptr_t process_stack_top;
static uint32_t has_looked, is_announced;
static uint32_t reasons_told; /* A bit for each. */
static bool has_blocks;
static uint32_t inherited_from; /* The nearest process before a fork that had blocks; or 0. */
/* A page that no fork copies, so only the tasks that share our memory have it; or NULL. */
static uint32_t *marker;

static int open_file(const char *path, int flags)
{
    return (int)syscall(__NR_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0);
}

/* "00400000-00452000 r-xp ..." */
static bool is_executable(const char *line, const char *end)
{
    const char *space = memchr(line, ' ', (size_t)(end - line));

    return space && end - space > 3 && space[3] == 'x';
}

/* Reads the lines of executable mappings, as many as fit. Returns their size. */
static size_t read_mappings(char *text, size_t room)
{
    int fd = open_file("/proc/self/maps", O_RDONLY);
    char *kept = text, *filled = text;
    long got;

    if (fd < 0)
        return 0;
    while ((got = syscall(__NR_read, fd, filled, text + room - filled)) > 0) {
        char *line = kept, *end;

        for (filled += got; (end = memchr(line, '\n', (size_t)(filled - line))); line = end + 1) {
            if (is_executable(line, end)) {
                memmove(kept, line, (size_t)(end + 1 - line));
                kept += end + 1 - line;
            }
        }
        memmove(kept, line, (size_t)(filled - line));
        filled -= line - kept;
    }
    syscall(__NR_close, fd);
    return (size_t)(kept - text);
}

static bool send_mappings(uint32_t thread, unsigned kind)
{
    int index = queue_take_slot(thread, kind);

    if (index == NO_SLOT)
        return false;

    struct heap_slot *slot = &queue_heap->slots[index];
    struct heap_contents *contents = queue_take_cells(slot, sizeof *contents + MAPPINGS_SIZE);

    if (contents)
        queue_shorten(slot, sizeof *contents + read_mappings(contents->bytes, MAPPINGS_SIZE));
    queue_publish((unsigned)index, MESSAGE_FILLED, 0);
    return true;
}

bool process_announce(uint32_t thread)
{
    enum { NOT_YET, UNDER_WAY, DONE };

    if (HEAP_READ(is_announced) != DONE &&
        __sync_bool_compare_and_swap(&is_announced, NOT_YET, UNDER_WAY))
        is_announced = send_mappings(thread, SLOT_BEGAN) ? DONE : NOT_YET;
    return HEAP_READ(is_announced) == DONE;
}

bool process_enter(void)
{
    return queue_heap && !HEAP_READ(queue_heap->is_stopped) && call_gate_enter();
}

static bool has_own_pid(void)
{
    return (uint32_t)syscall(__NR_getpid) == queue_process;
}

/* The exit of a child of vfork() isn't that of the process. */
void process_report(unsigned kind)
{
    if (!is_announced || !process_enter())
        return;

    uint32_t thread = process_own_thread();

    if (thread && is_announced && (kind != SLOT_EXITING || has_own_pid()))
        send_mappings(thread, kind);
    call_gate_leave();
}

void process_report_uncovered(enum heap_uncovered_reason reason)
{
    int index;

    if (reasons_told & 1U << reason || !process_enter())
        return;
    if (process_announce(queue_process) &&
        (index = queue_take_slot(queue_process, SLOT_UNCOVERED)) != NO_SLOT) {
        reasons_told |= 1U << reason;
        queue_heap->slots[index].weight = reason;
        queue_publish((unsigned)index, MESSAGE_FILLED, 0);
    }
    call_gate_leave();
}

void process_note_block(void)
{
    has_blocks = true;
    if (inherited_from && !(reasons_told & 1U << UNCOVERED_INHERITED) &&
        syscall(__NR_kill, inherited_from, 0) != 0 && errno == ESRCH)
        process_report_uncovered(UNCOVERED_INHERITED);
}

/* The kernel reads the new mask before it finds fault with the first argument. */
bool process_can_read(uintptr_t address)
{
    return syscall(__NR_rt_sigprocmask, -1, address, NULL, _NSIG / 8) != 0 && errno == EINVAL;
}

static uint32_t *map_marker(void)
{
    uint32_t *page = (void *)syscall(MMAP_CALL, 0L, sizeof *page, PROT_READ | PROT_WRITE,
                                     MAP_PRIVATE | MAP_ANONYMOUS, -1L, 0L);

    if (page == MAP_FAILED)
        return NULL;
    if (syscall(__NR_madvise, page, sizeof *page, MADV_DONTFORK) != 0) {
        syscall(__NR_munmap, page, sizeof *page);
        return NULL;
    }
    *page = MARKER_VALUE;
    return page;
}

/* A child's heap starts empty: the blocks that it inherits are counted in its parent. Most children
 * exec before their first sample, so the agent hears of it only then. */
static void begin(void)
{
    inherited_from = has_blocks ? queue_process : inherited_from;
    queue_process = (uint32_t)syscall(__NR_getpid);
    is_announced = has_blocks = false;
    reasons_told = 0;
    marker = map_marker();
    sampler_seed(queue_process << 16 ^ queue_ticks());
}

/* In a new pid namespace, our pid would be another process's to the agent, and its own is nobody's.
 * So this is told under the parent's. */
static void stop_in_new_namespace(void)
{
    if (!call_gate_enter())
        return;

    bool is_apart = syscall(__NR_kill, queue_heap->agent, 0) != 0 && errno == ESRCH;

    call_gate_leave();
    if (!is_apart)
        return;
    process_report_uncovered(UNCOVERED_NAMESPACE);
    call_gate_close();
}

/* A child that may not ask for its pid still mustn't release its parent's blocks. */
static void begin_child(void)
{
    int saved_errno = errno;

    call_gate_forget_threads();
    stop_in_new_namespace();
    if (call_gate_enter()) {
        begin();
        call_gate_leave();
    } else {
        queue_process = UINT32_MAX;
    }
    errno = saved_errno;
}

/* In another pid namespace, the agent would take our pid for that of another process. */
static bool has_agents_pids(void)
{
    char name[16] = {0};
    long pid = 0;

    syscall(__NR_readlinkat, AT_FDCWD, "/proc/self", name, sizeof name - 1);
    for (const char *digit = name; *digit; digit++)
        pid = 10 * pid + *digit - '0';
    return pid == syscall(__NR_getpid);
}

/* The sum of the numbers in the lines "Seccomp" and "Seccomp_filters" of a status file in /proc. It
 * is 0 without a filter, and grows with the first, and since Linux 5.9 with each further one. */
static unsigned seccomp_level(const char *path)
{
    static const char key[] = "\nSeccomp";
    int fd = open_file(path, O_RDONLY);
    unsigned sum = 0, number = 0, matched = 0;
    char text[512];

    if (fd < 0)
        return 0;
    for (long got; (got = syscall(__NR_read, fd, text, sizeof text)) > 0;) {
        for (const char *at = text; at < text + got; at++) {
            if (*at == '\n') {
                sum += number;
                number = 0;
                matched = 1;
            } else if (key[matched]) {
                matched = *at == key[matched] ? matched + 1 : 0;
            } else if (*at >= '0' && *at <= '9') {
                number = 10 * number + (unsigned)(*at - '0');
            }
        }
    }
    syscall(__NR_close, fd);
    return sum;
}

/* The agent has tried any that it has too, as in a container. `path` is /proc/AGENT/fd/N. */
static bool has_filter_of_its_own(const char *path)
{
    unsigned level = seccomp_level("/proc/self/status");
    const char *end = strstr(path, "/fd/");
    char status[32];

    if (!level || !end || (size_t)(end - path) > sizeof status - sizeof "/status")
        return level;
    memcpy(status, path, (size_t)(end - path));
    memcpy(status + (end - path), "/status", sizeof "/status");
    return level > seccomp_level(status);
}

/* The agent may have died, and its pid may now be that of a process with other files. */
static bool is_agents_file(const char *path)
{
    char name[128];
    long length = syscall(__NR_readlinkat, AT_FDCWD, path, name, sizeof name - 1);

    name[length > 0 ? length : 0] = '\0';
    return strstr(name, HEAP_FILE_NAME);
}

static bool may_attach(const char *path)
{
    return path && *path && !has_filter_of_its_own(path) && is_agents_file(path) &&
           has_agents_pids();
}

static struct shared_heap *map_heap(const char *path)
{
    int fd = may_attach(path) ? open_file(path, O_RDWR) : -1;

    if (fd < 0)
        return NULL;

    long size = syscall(__NR_lseek, fd, 0L, SEEK_END);
    struct shared_heap *heap =
        (void *)syscall(MMAP_CALL, 0L, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0L);

    syscall(__NR_close, fd);
    if (heap == MAP_FAILED)
        return NULL;
    if (heap->version == HEAP_VERSION && heap->word_size == sizeof(void *))
        return heap;
    syscall(__NR_munmap, heap, size);
    return NULL;
}

/* A program may have a getenv() of its own, as bash does. */
static char *find_variable(const char *prefix)
{
    size_t length = strlen(prefix);

    for (char **entry = environ; entry && *entry; entry++)
        if (strncmp(*entry, prefix, length) == 0)
            return *entry + length;
    return NULL;
}

bool process_child_can_attach(void)
{
    const char *libraries = find_variable("LD_PRELOAD=");

    return libraries && strstr(libraries, HEAP_LIBRARY_NAME) &&
           may_attach(find_variable(HEAP_VARIABLE));
}

bool process_attach(void)
{
    /* glibc's dynamic linker allocates before the C library has set this. */
    if (!has_looked && environ) {
        const char *path = find_variable(HEAP_VARIABLE);

        has_looked = true;
        if ((uintptr_t)environ - (uintptr_t)&path < MAIN_STACK_REACH)
            process_stack_top = (uintptr_t)environ;
        if ((queue_heap = map_heap(path))) {
            uint32_t number = __sync_fetch_and_add(&queue_heap->attached_count, 1);

            begin();
            queue_heap->attached[number % HEAP_ATTACHED_KEPT] = queue_process;
            process_announce(queue_process);
        }
    }
    return has_looked;
}

void process_follow_forks(void)
{
    if (queue_heap && __register_atfork)
        __register_atfork(NULL, NULL, begin_child, NULL);
    else if (queue_heap && pthread_atfork)
        pthread_atfork(NULL, NULL, begin_child);
}

/* An empty variable keeps the next program from making even the calls that look for a filter. */
void process_stop_sampling(void)
{
    char *path = find_variable(HEAP_VARIABLE);

    if (path && *path)
        *path = '\0';
    if (!queue_heap || !call_gate_enter())
        return;
    process_own_thread();
    process_report_uncovered(UNCOVERED_SECCOMP);
    call_gate_leave();
    call_gate_close();
}

/* Under LinuxThreads each thread has a pid of its own, as a child of vfork() does, and what they
 * allocate is the process's. Otherwise a new pid is the sign of a fork that ran no handlers. */
uint32_t process_own_thread(void)
{
    uint32_t thread = (uint32_t)syscall(__NR_gettid);

    if (thread == queue_process || has_own_pid() ||
        (marker && process_can_read((uintptr_t)marker) && *marker == MARKER_VALUE))
        return thread;
    if (!marker && (__register_atfork || pthread_atfork)) {
        process_report_uncovered(UNCOVERED_CLONE);
        return 0;
    }
    begin();
    return thread;
}
