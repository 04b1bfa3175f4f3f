/* What /proc says of one thread. */
#pragma once

#include "target/sources/ptrace/registers.h"

/* /proc counts CPU time in steps of this many microseconds, on every CPU of ours. */
enum { CPU_TIME_STEP = 10000 };

/* /proc/PID/task/TID/stat. Times are in microseconds, and wrap. */
struct task_stat {
    char state, name[16];
    bool is_of_kernel, has_not_executed;
    bool is_too_wide; /* A 64-bit program, whose registers a 32-bit agent can't read. */
    uint32_t cpu_time, kernel_time, started;
    uint32_t children_time; /* Of those that its process has waited for, and of theirs. */
    int parent;
    uint32_t thread_count, cpu;
    uint32_t caught_signals; /* Bit 0 is signal 1. The real-time ones aren't shown. */
    uint32_t program;        /* Changes with exec. 0 if it can't be told for now. */
    uint32_t faults, memory_size;
    unsigned long code_start;
    unsigned long sp, pc; /* Only before Linux 4.9. */
};

struct mapped_code {
    unsigned long start, size;
    unsigned long header; /* Where the file's first bytes are mapped, or else the start. */
};

struct task_status {
    int process, parent;
    uint32_t waits; /* How often it has left the CPU of its own accord. */
};

/* /proc/TID/syscall. The number is -1 and the rest 0 where it shows nothing. */
struct blocked_call {
    struct system_call call;
    unsigned long sp, pc;
};

enum file_kind {
    FILE_OTHER, /* Or none at all. */
    FILE_PIPE,
    FILE_SOCKET,
    FILE_TERMINAL,
    FILE_MEMORY_DEVICE, /* /dev/zero, /dev/urandom and the like. */
    FILE_DEVICE,
    FILE_ANONYMOUS, /* Of epoll, io_uring and the like. */
};

/* These two are false if the thread has ended. */
bool task_read_stat(int process, int thread, struct task_stat *stat);
bool task_read_status(int thread, struct task_status *status);
/* Changes with nearly any change to its mappings, and takes a fraction of the time of a stat. */
uint32_t task_read_memory_summary(int process, int thread);
/* Changes when another file is mapped there. */
uint32_t task_read_file_version(int process, int thread, const struct mapped_code *code);
/* Returns how many bytes it could read. */
uint32_t task_read_memory(int process, int thread, unsigned long address, void *bytes,
                          uint32_t size);
/* The files of stat and those two stay open for a few threads. This closes a thread's, as is needed
 * after its exec or its end; or with 0, all. */
void task_close_files(int thread);

void task_read_call(int thread, struct blocked_call *blocked);
enum file_kind task_file_kind(int thread, unsigned long fd);
/* How many bytes a read of that terminal waits for, however long they take, or else 0. It is
 * -1 if that can't be told. */
int task_terminal_minimum(int thread, unsigned long fd);
/* Whether it is a socket that carries bytes and not messages. */
bool task_file_is_stream(int thread, unsigned long fd);
