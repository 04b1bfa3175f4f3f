/* Runs socket filters that only count, and are attached to nothing. The kernel puts each where the
 * one before it was, and each has a caller of its own name.
 *
 * The first is loaded at once. When /job/go exists it is run and unloaded, and then the second. */
#include <linux/bpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int load(const char *name)
{
    static const struct bpf_insn code[] = {{BPF_ALU64 | BPF_MOV | BPF_K, 0, 0, 0, 0},
                                           {BPF_ALU64 | BPF_ADD | BPF_K, 0, 0, 0, 1},
                                           {BPF_JMP | BPF_JLT | BPF_K, 0, 0, -2, 3000},
                                           {BPF_JMP | BPF_EXIT, 0, 0, 0, 0}};
    union bpf_attr attr = {.prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
                           .insn_cnt = 4,
                           .insns = (unsigned long)code,
                           .license = (unsigned long)"GPL"};

    strcpy(attr.prog_name, name);
    return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof attr);
}

static inline __attribute__((always_inline)) void run_and_unload(int program)
{
    static char packet[64];
    union bpf_attr attr = {.test = {.prog_fd = (unsigned)program,
                                    .data_size_in = sizeof packet,
                                    .data_in = (unsigned long)packet,
                                    .repeat = 100}};

    for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;) {
        if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &attr, sizeof attr) != 0) {
            perror("BPF_PROG_TEST_RUN");
            exit(1);
        }
    }
    close(program);
    /* Its memory is freed a little later. */
    usleep(200000);
}

__attribute__((noinline)) void run_first(int program)
{
    run_and_unload(program);
}

__attribute__((noinline)) void run_second(void)
{
    run_and_unload(load("second"));
}

int main(void)
{
    int first = load("first");

    puts("ready");
    fflush(stdout);
    while (access("/job/go", F_OK) != 0)
        usleep(10000);
    run_first(first);
    run_second();
    return 0;
}
