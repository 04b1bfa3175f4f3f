#include "target/preload/process.h"

#include <asm/unistd.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "target/preload/queue.h"
#include "target/preload/sampler.h"

enum { MAPPINGS_SIZE = 12 << 10, MAIN_STACK_REACH = 1 << 20 };

/* glibc and uClibc-ng have the first, and musl the second. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                      void *object) __attribute__((weak));
int pthread_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void))
    __attribute__((weak));

uintptr_t process_stack_top;
static uint32_t has_looked, is_announced;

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

void process_report(unsigned kind)
{
    uint32_t thread;

    if (is_announced && !HEAP_READ(queue_heap->is_stopped) && (thread = process_own_thread()))
        send_mappings(thread, kind);
}

/* A child's heap starts empty: the blocks that it inherits are counted in its parent. Most children
 * exec before their first sample, so the agent hears of it only then. */
static void begin(void)
{
    queue_process = (uint32_t)syscall(__NR_getpid);
    is_announced = false;
    sampler_seed(queue_process << 16 ^ queue_ticks());
}

/* The agent may have died, and its pid may now be that of a process with other files. */
static bool is_agents_file(const char *path)
{
    char name[128];
    long length = syscall(__NR_readlinkat, AT_FDCWD, path, name, sizeof name - 1);

    name[length > 0 ? length : 0] = '\0';
    return strstr(name, HEAP_FILE_NAME);
}

static struct shared_heap *map_heap(const char *path)
{
    int fd = is_agents_file(path) ? open_file(path, O_RDWR) : -1;

    if (fd < 0)
        return NULL;

#ifdef __NR_mmap2
    const long call = __NR_mmap2;
#else
    const long call = __NR_mmap;
#endif
    long size = syscall(__NR_lseek, fd, 0L, SEEK_END);
    struct shared_heap *heap =
        (void *)syscall(call, 0L, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0L);

    syscall(__NR_close, fd);
    if (heap == MAP_FAILED)
        return NULL;
    if (heap->version == HEAP_VERSION && heap->word_size == sizeof(void *) && !heap->is_stopped)
        return heap;
    syscall(__NR_munmap, heap, size);
    return NULL;
}

/* A program may have a getenv() of its own, as bash does. */
static const char *find_variable(void)
{
    for (char **entry = environ; *entry; entry++)
        if (strncmp(*entry, HEAP_VARIABLE, sizeof HEAP_VARIABLE - 1) == 0)
            return *entry + sizeof HEAP_VARIABLE - 1;
    return NULL;
}

bool process_attach(void)
{
    /* glibc's dynamic linker allocates before the C library has set this. */
    if (!has_looked && environ) {
        const char *path = find_variable();

        has_looked = true;
        if ((uintptr_t)environ - (uintptr_t)&path < MAIN_STACK_REACH)
            process_stack_top = (uintptr_t)environ;
        if (path && (queue_heap = map_heap(path))) {
            begin();
            process_announce(queue_process);
        }
    }
    return has_looked;
}

void process_follow_forks(void)
{
    if (queue_heap && __register_atfork)
        __register_atfork(NULL, NULL, begin, NULL);
    else if (queue_heap && pthread_atfork)
        pthread_atfork(NULL, NULL, begin);
}

/* A C library without threads may have no handlers for fork(). A new pid is then the only sign. */
uint32_t process_own_thread(void)
{
    uint32_t thread = (uint32_t)syscall(__NR_gettid);

    if (thread == queue_process || (uint32_t)syscall(__NR_getpid) == queue_process)
        return thread;
    if (__register_atfork || pthread_atfork)
        return 0;
    begin();
    return thread;
}
