#include "target/sources/heap/preload.h"

#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "target/elf_file.h"
#include "target/files.h"
#include "target/preload/system_calls.h"
#include "target/sources/session.h"

/* A stack must fit into one word of cells, and into a record beside the registers. */
enum { SMALL_CELL_SHIFT = 10, STACK_IN_SMALL_CELLS = 32000, STACK_BYTES_MAX = 65000 };

struct preload preload;

/* Beside the agent; or, for PREFIX/bin/ptarget, in PREFIX/lib/ptarget. Returns it opened, or -1. */
static int find_library(char path[static PATH_SIZE])
{
    char agent[PATH_SIZE] = "/";
    int fd = -1;

    if (readlink("/proc/self/exe", agent, sizeof agent - 1) > 0)
        *strrchr(agent, '/') = '\0';
    for (int i = 0; i < 2 && fd < 0; i++)
        fd = file_open("%s", say_into(path, PATH_SIZE, "%s/%s" HEAP_LIBRARY_NAME, agent,
                                      i ? "../lib/ptarget/" : ""));
    return fd;
}

static bool has_interpreter(int fd, const ElfW(Ehdr) * header)
{
    ElfW(Phdr) segment;

    for (unsigned i = 0; elf_file_read_segment(fd, header, i, &segment); i++)
        if (segment.p_type == PT_INTERP)
            return true;
    return false;
}

/* NULL if the program will load the library, or is a script, or the dynamic linker itself. */
static const char *find_obstacle(const char *path, int library)
{
    int fd = file_open("%s", path);
    ElfW(Ehdr) header, own;
    struct stat status;
    const char *obstacle = NULL;

    if (stat(path, &status) == 0 && ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
                                     (status.st_mode & S_ISGID && status.st_gid != getgid())))
        obstacle = "is setuid or setgid; run a copy that isn't";
    else if (read(fd, &header, sizeof header) <= 0 || read(library, &own, sizeof own) <= 0 ||
             memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        obstacle = NULL;
    else if (header.e_machine != own.e_machine || header.e_ident[EI_CLASS] != own.e_ident[EI_CLASS])
        obstacle = "is for another CPU; use the agent for that";
    else if (!has_interpreter(fd, &header) && !strstr(path, ".so"))
        obstacle = "is static; link it dynamically";
    close(fd);
    return obstacle;
}

/* The command inherits any seccomp filter of ours. With these arguments no call has an effect that
 * outlasts the child. */
static bool filter_kills_library(void)
{
    static const uint16_t numbers[] = {LIBRARY_CALLS};
    int status = 0, child = fork();

    if (!child) {
        for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
            syscall(numbers[i], PR_GET_NAME, 0, numbers[i] == __NR_lseek ? -1 : 0, 0, 0, 0);
        _exit(0);
    }
    return child > 0 && waitpid(child, &status, 0) > 0 && status;
}

/* Before Linux 3.17 there is no memfd, and a file that has no name any more does instead. */
static int create_file(void)
{
    char path[64];
    int fd = -1;

#ifdef SYS_memfd_create
    fd = (int)syscall(SYS_memfd_create, HEAP_FILE_NAME, 0);
#endif
    for (int i = 0; i < 2 && fd < 0; i++) {
        say_into(path, sizeof path, "%s/" HEAP_FILE_NAME "%d", i ? "/tmp" : "/dev/shm", getpid());
        if ((fd = open(path, O_RDWR | O_CREAT | O_EXCL, 0600)) >= 0)
            unlink(path);
    }
    return fd;
}

/* All pages are written now. One that found no room later would be a SIGBUS in the workload. */
static bool map_heap(int fd)
{
    size_t size = shared_heap_size(preload.cell_shift);
    const char zeros[4096] = {0};

    for (size_t at = 0; at < size; at += sizeof zeros)
        if (write(fd, zeros, sizeof zeros) != sizeof zeros)
            return false;
    preload.heap = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
    return preload.heap != MAP_FAILED;
}

bool preload_prepare(void)
{
    const struct record_settings *settings = &session.settings;
    const char *obstacle, *others = getenv("LD_PRELOAD");
    char path[PATH_SIZE];
    int library = find_library(path), fd;

    if (library < 0 || strchr(path, ' ') || strchr(path, ':'))
        return say("--heap needs " HEAP_LIBRARY_NAME
                   " beside ptarget, in a path without ' ' or ':'");
    obstacle = find_obstacle(session.workload.path, library);
    close(library);
    if (filter_kills_library())
        obstacle = "would be killed by seccomp; lift the filter";
    if (obstacle)
        return say("--heap can't preload its library: %s %s, or record -e page-faults -g",
                   session.workload.path, obstacle);
    preload.stack_bytes = MIN(settings->stack_bytes, STACK_BYTES_MAX);
    preload.cell_shift = SMALL_CELL_SHIFT + (preload.stack_bytes > STACK_IN_SMALL_CELLS);
    if (!map_heap(fd = create_file()))
        return say("--heap: no shared memory: %m");

    struct shared_heap *heap = preload.heap;

    heap->version = HEAP_VERSION;
    heap->word_size = sizeof(void *);
    heap->agent = (uint32_t)getpid();
    heap->clock = (uint32_t)settings->clock;
    heap->interval = heap->threshold = settings->heap_interval;
    heap->stack_bytes = preload.stack_bytes;
    heap->cell_shift = preload.cell_shift;
    /* Ours goes first, so that it stands in front of an allocator that is preloaded too. */
    return workload_set_variable(&session.workload, "LD_PRELOAD=%s%s%s", path, others ? ":" : "",
                                 others ?: "") &&
           workload_set_variable(&session.workload, HEAP_VARIABLE "/proc/%d/fd/%d", getpid(), fd);
}
