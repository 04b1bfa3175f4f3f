#include "target/sources/ptrace/task_files.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <termios.h>
#include <unistd.h>

#include "target/files.h"

/* The calls of Linux 5.6, which an old SDK's headers lack. */
#ifdef __mips__
enum { PIDFD_OPEN = 4434, PIDFD_GETFD = 4438 };
#else
enum { PIDFD_OPEN = 434, PIDFD_GETFD = 438 };
#endif

/* The fields of stat, by their numbers in proc(5). */
enum {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_MINOR_FAULTS = 10,
    STAT_MAJOR_FAULTS = 12,
    STAT_USER_TIME = 14,
    STAT_KERNEL_TIME = 15,
    STAT_CHILDREN_USER_TIME = 16,
    STAT_CHILDREN_KERNEL_TIME = 17,
    STAT_THREADS = 20,
    STAT_STARTED = 22,
    STAT_MEMORY_SIZE = 23,
    STAT_CODE_START = 26,
    STAT_CODE_END = 27,
    STAT_STACK_START = 28,
    STAT_SP = 29,
    STAT_PC = 30,
    STAT_CAUGHT = 34,
    STAT_CPU = 39,
    STAT_FIELDS,
};

enum { FLAG_NOT_EXECUTED = 0x40, FLAG_KERNEL_THREAD = 0x200000 };
enum { MEMORY_DEVICES = 1, DESCRIPTOR_PATH_SIZE = 48, HEADER_WORDS = 256 };

enum kept_file { KEPT_STAT, KEPT_SUMMARY, KEPT_MEMORY, KEPT_FILES };
enum { KEPT_THREADS = 31 };

/* Opening a file takes about as long as reading it. A descriptor is kept plus 1, so 0 is none. */
static struct kept_files {
    int thread;
    int fds[KEPT_FILES];
} kept[KEPT_THREADS];

void task_close_files(int thread)
{
    for (struct kept_files *files = kept; files < kept + KEPT_THREADS; files++) {
        if (thread && files->thread != thread)
            continue;
        for (unsigned i = 0; i < KEPT_FILES; i++)
            if (files->fds[i])
                close(files->fds[i] - 1);
        *files = (struct kept_files){0};
    }
}

static uint32_t read_kept(int process, int thread, enum kept_file file, unsigned long offset,
                          void *bytes, uint32_t size)
{
    static const char names[KEPT_FILES][6] = {"stat", "statm", "mem"};
    struct kept_files *files = &kept[(unsigned)thread % KEPT_THREADS];

    if (files->thread && files->thread != thread)
        task_close_files(files->thread);
    files->thread = thread;
    if (!files->fds[file])
        files->fds[file] = 1 + file_open("/proc/%d/task/%d/%s", process, thread, names[file]);

    ssize_t got = pread(files->fds[file] - 1, bytes, size, (off_t)offset);

    /* The id may be another thread's by the next time, and the memory another program's. */
    if (got <= 0)
        task_close_files(thread);
    return got < 0 ? 0 : (uint32_t)got;
}

/* Small kernels lack process_vm_readv(). */
uint32_t task_read_memory(int process, int thread, unsigned long address, void *bytes,
                          uint32_t size)
{
    return read_kept(process, thread, KEPT_MEMORY, address, bytes, size);
}

/* "1093 412 371 5 0 89 0": the pages in all, those in memory, those of them that are of files, and
 * the program's code. The second is left out, since it changes with the heap. */
uint32_t task_read_memory_summary(int process, int thread)
{
    char text[48] = {0}, *at = text;
    uint32_t summary = 0;

    read_kept(process, thread, KEPT_SUMMARY, 0, text, sizeof text - 1);
    for (unsigned i = 0; i < 4; i++) {
        uint32_t pages = (uint32_t)text_take_number(&at, 10);

        summary = i == 1 ? summary : summary * 65599 + pages;
    }
    return summary;
}

/* Only root may ask which file is mapped, and before Linux 4.3 few kernels tell. Then the ELF
 * headers stand for the file: they have the size of each of its parts. */
uint32_t task_read_file_version(int process, int thread, const struct mapped_code *code)
{
    uint32_t words[HEADER_WORDS] = {0}, version = 0;
    char path[64];
    struct stat status;

    say_into(path, sizeof path, "/proc/%d/map_files/%lx-%lx", process, code->start,
             code->start + code->size);
    if (stat(path, &status) == 0)
        return (uint32_t)status.st_ino * 65599 + (uint32_t)status.st_mtim.tv_sec +
               (uint32_t)status.st_mtim.tv_nsec;
    task_read_memory(process, thread, code->header, words, sizeof words);
    for (unsigned i = 0; i < HEADER_WORDS; i++)
        version = version * 65599 + words[i];
    return version;
}

/* This runs for every sample, so it is a loop of its own. Signs are left out. */
static void split_numbers(const char *text, uint64_t fields[STAT_FIELDS])
{
    for (unsigned field = STAT_STATE; field < STAT_FIELDS && *text; text++) {
        unsigned digit = (unsigned)(*text - '0');

        if (digit <= 9)
            fields[field] = fields[field] * 10 + digit;
        else
            field += *text == ' ';
    }
}

bool task_read_stat(int process, int thread, struct task_stat *stat)
{
    uint64_t fields[STAT_FIELDS] = {0};
    char text[640];

    text[read_kept(process, thread, KEPT_STAT, 0, text, sizeof text - 1)] = '\0';

    /* The name may itself have parentheses. */
    char *name = strchr(text, '('), *name_end = strrchr(text, ')');

    if (!name || !name_end)
        return false;
    *name_end = '\0';
    strncpy(stat->name, name + 1, sizeof stat->name - 1);
    stat->name[sizeof stat->name - 1] = '\0';
    stat->state = name_end[2];
    split_numbers(name_end + 2, fields);
    stat->is_of_kernel = fields[STAT_FLAGS] & FLAG_KERNEL_THREAD;
    stat->has_not_executed = fields[STAT_FLAGS] & FLAG_NOT_EXECUTED;
    stat->is_too_wide = fields[STAT_STACK_START] != (unsigned long)fields[STAT_STACK_START];
    stat->kernel_time = (uint32_t)fields[STAT_KERNEL_TIME] * CPU_TIME_STEP;
    stat->cpu_time = (uint32_t)fields[STAT_USER_TIME] * CPU_TIME_STEP + stat->kernel_time;
    stat->children_time =
        (uint32_t)(fields[STAT_CHILDREN_USER_TIME] + fields[STAT_CHILDREN_KERNEL_TIME]) *
        CPU_TIME_STEP;
    stat->parent = (int)fields[STAT_PARENT];
    stat->code_start = (unsigned long)fields[STAT_CODE_START];
    stat->started = (uint32_t)fields[STAT_STARTED];
    stat->thread_count = (uint32_t)fields[STAT_THREADS];
    stat->cpu = (uint32_t)fields[STAT_CPU];
    stat->caught_signals = (uint32_t)fields[STAT_CAUGHT];
    /* The code's start is 0 until an exec is complete, and 1 if we may not know it. */
    stat->program = (uint32_t)fields[STAT_CODE_START] > 1
                        ? (uint32_t)(fields[STAT_CODE_END] + fields[STAT_STACK_START])
                        : 0;
    stat->faults = (uint32_t)(fields[STAT_MINOR_FAULTS] + fields[STAT_MAJOR_FAULTS]);
    stat->memory_size = (uint32_t)fields[STAT_MEMORY_SIZE];
    stat->sp = (unsigned long)fields[STAT_SP];
    stat->pc = (unsigned long)fields[STAT_PC];
    return stat->state != 'Z' && stat->state != 'X';
}

bool task_read_status(int thread, struct task_status *status)
{
    struct reader lines = {0};

    *status = (struct task_status){0};
    reader_open(&lines, "/proc/%d/status", thread);
    for (char *line; (line = reader_line(&lines));) {
        const char *key = text_take_word(&line);
        uint32_t value = (uint32_t)text_take_number(&line, 10);

        if (strcmp(key, "Tgid:") == 0)
            status->process = (int)value;
        else if (strcmp(key, "PPid:") == 0)
            status->parent = (int)value;
        else if (strcmp(key, "voluntary_ctxt_switches:") == 0)
            status->waits = value;
    }
    return status->process;
}

/* "98 0x4c72a0 0x80 0x2 0x0 0x0 0x0 0x7ffc1e28 0x40f1c6", or outside a call "-1 0x7ffc1e28
 * 0x40f1c6", or "running". */
void task_read_call(int thread, struct blocked_call *blocked)
{
    char *line = (char *)file_line("/proc/%d/syscall", thread);

    *blocked = (struct blocked_call){.call.number = -1};
    if (!line)
        return;
    blocked->call.number = text_number(text_take_word(&line), -1);
    for (unsigned i = 0; *line == '0'; i++) {
        line += strlen("0x");
        blocked->sp = blocked->pc;
        blocked->pc = (unsigned long)text_take_number(&line, 16);
        if (i < CALL_ARGUMENTS)
            blocked->call.arguments[i] = blocked->pc;
    }
}

static const char *descriptor_path(char path[DESCRIPTOR_PATH_SIZE], int thread, unsigned long fd)
{
    return say_into(path, DESCRIPTOR_PATH_SIZE, "/proc/%d/fd/%d", thread, (int)fd);
}

enum file_kind task_file_kind(int thread, unsigned long fd)
{
    char path[DESCRIPTOR_PATH_SIZE], name[9] = {0};
    struct stat status;

    if (stat(descriptor_path(path, thread, fd), &status) != 0 ||
        readlink(path, name, sizeof name - 1) < 0)
        return FILE_OTHER;
    if (S_ISFIFO(status.st_mode))
        return FILE_PIPE;
    if (S_ISSOCK(status.st_mode))
        return FILE_SOCKET;
    if (!S_ISCHR(status.st_mode))
        return *name == '/' ? FILE_OTHER : FILE_ANONYMOUS;
    if (major(status.st_rdev) == MEMORY_DEVICES)
        return FILE_MEMORY_DEVICE;
    /* Many drivers of serial ports have no fixed number. */
    return strstr("/dev/tty /dev/pts /dev/con", name) ? FILE_TERMINAL : FILE_DEVICE;
}

/* Opening the terminal anew would raise a serial port's DTR and RTS, so this takes a copy of the
 * thread's own descriptor. */
int task_terminal_minimum(int thread, unsigned long fd)
{
    struct task_status status;
    struct termios modes;

    task_read_status(thread, &status);

    int process = (int)syscall(PIDFD_OPEN, status.process, 0);
    int terminal = (int)syscall(PIDFD_GETFD, process, fd, 0);
    bool is_known = tcgetattr(terminal, &modes) == 0;

    close(terminal);
    close(process);
    if (!is_known)
        return -1;
    return modes.c_lflag & ICANON || modes.c_cc[VTIME] ? 0 : modes.c_cc[VMIN];
}

/* Before Linux 5.15 all local sockets have one name, and so count as carrying messages. */
bool task_file_is_stream(int thread, unsigned long fd)
{
    char path[DESCRIPTOR_PATH_SIZE], protocol[16] = {0};

    syscall(SYS_getxattr, descriptor_path(path, thread, fd), "system.sockprotoname", protocol,
            sizeof protocol - 1);
    return strstr(protocol, "TCP") || strstr(protocol, "STREAM");
}
