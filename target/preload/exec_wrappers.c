/* Stands in front of the functions that start a program. One that doesn't load the library can't
 * say so, and may be gone or detached before the agent could find it in /proc. So its parent tells
 * the agent whom to expect. Much of this runs in children of vfork(), and so keeps no state. */
#include <asm/unistd.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdarg.h>
#include <string.h>

#include "target/preload/call_gate.h"
#include "target/preload/next_symbols.h"
#include "target/preload/process.h"
#include "target/preload/queue.h"

#define NEXT(name, index) ((__typeof__(&(name)))next[index].function.start)
#define SPAWN_PARAMETERS                                                                         \
    int *pid, const char *path, const void *actions, const void *attributes, char *const *words, \
        char *const *variables
#define SPAWN_ARGUMENTS pid, path, actions, attributes, words, variables

/* Not every C library's headers have them all. */
int execve(const char *path, char *const *words, char *const *variables);
int execv(const char *path, char *const *words);
int execvp(const char *path, char *const *words);
int execvpe(const char *path, char *const *words, char *const *variables);
int fexecve(int fd, char *const *words, char *const *variables);
int execveat(int fd, const char *path, char *const *words, char *const *variables, int flags);
int execl(const char *path, const char *first, ...);
int execlp(const char *path, const char *first, ...);
int execle(const char *path, const char *first, ...);
int posix_spawn(SPAWN_PARAMETERS);
int posix_spawnp(SPAWN_PARAMETERS);
int system(const char *command);
void *popen(const char *command, const char *mode);
long syscall(long number, ...);

enum starter {
    EXECVE,
    EXECV,
    EXECVP,
    EXECVPE,
    FEXECVE,
    EXECVEAT,
    SPAWN,
    SPAWNP,
    SYSTEM,
    POPEN,
    ALL
};

static struct next_symbol next[ALL];

/* The search takes a lock, so it can't wait until after a fork. */
__attribute__((constructor)) static void find_next(void)
{
    static const char *const names[ALL + 1] = {"execve",  "execv",    "execvp",      "execvpe",
                                               "fexecve", "execveat", "posix_spawn", "posix_spawnp",
                                               "system",  "popen"};

    next_symbols_find(names, next);
}

/* False if the C library lacks the function. */
static bool prepare(enum starter function)
{
    if (!next[function].function.start)
        find_next();
    if (!next[function].function.start)
        errno = ENOSYS;
    return next[function].function.start;
}

/* As the kernel will name the process. */
static void copy_name(struct heap_contents *contents, const char *path)
{
    const char *slash = strrchr(path, '/');

    strncpy(contents->name, slash ? slash + 1 : path, sizeof contents->name - 1);
}

/* A `pid` of 0 is the caller's. A `path` of NULL takes an earlier message back. */
static void expect(int pid, const char *path)
{
    int saved_errno = errno;

    if (!process_enter())
        return;

    uint32_t process = (uint32_t)(pid ?: syscall(__NR_getpid));
    int index = queue_take_slot(process, SLOT_EXECUTING);

    if (index != NO_SLOT) {
        struct heap_slot *slot = &queue_heap->slots[index];
        struct heap_contents *contents = path ? queue_take_cells(slot, sizeof *contents) : NULL;

        slot->process = process;
        slot->weight = path != NULL;
        if (contents && process_can_read((uintptr_t)path & ~(uintptr_t)15))
            copy_name(contents, path);
        queue_publish((unsigned)index, MESSAGE_FILLED, 0);
    }
    call_gate_leave();
    errno = saved_errno;
}

/* Those with two parameters ignore the third. */
static int execute(enum starter function, const char *path, char *const *words,
                   char *const *variables)
{
    if (!prepare(function))
        return -1;
    expect(0, path);

    int result = NEXT(execve, function)(path, words, variables);

    expect(0, NULL);
    return result;
}

int execve(const char *path, char *const *words, char *const *variables)
{
    return execute(EXECVE, path, words, variables);
}

int execv(const char *path, char *const *words)
{
    return execute(EXECV, path, words, NULL);
}

int execvp(const char *path, char *const *words)
{
    return execute(EXECVP, path, words, NULL);
}

int execvpe(const char *path, char *const *words, char *const *variables)
{
    return execute(EXECVPE, path, words, variables);
}

int fexecve(int fd, char *const *words, char *const *variables)
{
    if (!prepare(FEXECVE))
        return -1;
    expect(0, words && words[0] ? words[0] : "");

    int result = NEXT(fexecve, FEXECVE)(fd, words, variables);

    expect(0, NULL);
    return result;
}

int execveat(int fd, const char *path, char *const *words, char *const *variables, int flags)
{
    if (!prepare(EXECVEAT))
        return -1;
    expect(0, path);

    int result = NEXT(execveat, EXECVEAT)(fd, path, words, variables, flags);

    expect(0, NULL);
    return result;
}

/* For EXECVE, the environment follows the NULL. */
static int execute_list(enum starter function, const char *path, const char *first, va_list *rest)
{
    size_t count = 0;
    va_list counted;

    va_copy(counted, *rest);
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);

    char **words = __builtin_alloca((count + 1) * sizeof *words);

    words[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        words[i] = va_arg(*rest, char *);
    return execute(function, path, words, function == EXECVE ? va_arg(*rest, char **) : NULL);
}

#define EXECUTE_LIST(name, function)                             \
    int name(const char *path, const char *first, ...)           \
    {                                                            \
        va_list rest;                                            \
        va_start(rest, first);                                   \
        int result = execute_list(function, path, first, &rest); \
        va_end(rest);                                            \
        return result;                                           \
    }

EXECUTE_LIST(execl, EXECV)
EXECUTE_LIST(execlp, EXECVP)
EXECUTE_LIST(execle, EXECVE)

static uint32_t attached_count(void)
{
    return queue_heap ? HEAP_READ(queue_heap->attached_count) : 0;
}

static bool has_attached(int pid, uint32_t count_before)
{
    uint32_t count = attached_count() - count_before;

    for (uint32_t i = 0; i < count && i < HEAP_ATTACHED_KEPT; i++)
        if (HEAP_READ(queue_heap->attached[(count_before + i) % HEAP_ATTACHED_KEPT]) ==
            (uint32_t)pid)
            return true;
    return false;
}

/* The child runs already, so its own message may come before ours. */
static int spawn(enum starter function, SPAWN_PARAMETERS)
{
    uint32_t count_before = attached_count();
    int unwanted;

    if (!prepare(function))
        return ENOSYS;
    pid = pid ?: &unwanted;

    int problem = NEXT(posix_spawn, function)(SPAWN_ARGUMENTS);

    if (problem || has_attached(*pid, count_before))
        return problem;
    expect(*pid, path);
    if (has_attached(*pid, count_before))
        expect(*pid, NULL);
    return 0;
}

int posix_spawn(SPAWN_PARAMETERS)
{
    return spawn(SPAWN, SPAWN_ARGUMENTS);
}

int posix_spawnp(SPAWN_PARAMETERS)
{
    return spawn(SPAWNP, SPAWN_ARGUMENTS);
}

static bool is_dynamic_and_native(const char *path)
{
    ElfW(Ehdr) header;
    ElfW(Phdr) segment = {0};
    long fd = syscall(__NR_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC, 0);

    if (fd < 0)
        return false;
    if (syscall(__NR_read, fd, &header, sizeof header) == sizeof header &&
        header.e_phentsize == sizeof segment &&
        syscall(__NR_lseek, fd, (long)header.e_phoff, SEEK_SET) > 0)
        while (segment.p_type != PT_INTERP && header.e_phnum--)
            syscall(__NR_read, fd, &segment, sizeof segment);
    syscall(__NR_close, fd);
    return segment.p_type == PT_INTERP;
}

/* The C library keeps the shell's pid to itself. This comes before the call, so that ours can end
 * in a jump: a thread that is cancelled there couldn't be unwound through a frame of ours. */
static __attribute__((noinline)) void check_shell(void)
{
    int saved_errno = errno;

    if (!process_enter())
        return;
    if (!(process_child_can_attach() && is_dynamic_and_native("/bin/sh")) && process_own_thread())
        process_report_uncovered(UNCOVERED_SHELL);
    call_gate_leave();
    errno = saved_errno;
}

int system(const char *command)
{
    if (!prepare(SYSTEM))
        return -1;
    if (command)
        check_shell();
    return NEXT(system, SYSTEM)(command);
}

void *popen(const char *command, const char *mode)
{
    if (!prepare(POPEN))
        return NULL;
    check_shell();
    return NEXT(popen, POPEN)(command, mode);
}
