/* Stands for a JIT compiler: compiler SCENE [map|jitdump|late|none]. It tells of its code in a perf
 * map, in a jitdump, in a map that it writes as it exits, or not at all. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FUNCTION __attribute__((noinline, noclone))

/* A stub calls its argument and keeps no frame pointer. The loop counts its argument down. */
#if defined __x86_64__
static const uint8_t stub[] = {0x48, 0x83, 0xec, 8, 0xff, 0xd7, 0x48, 0x83, 0xc4, 8, 0xc3};
static const uint8_t loop[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#elif defined __arm__
static const uint32_t stub[] = {0xe92d4010, 0xe12fff30, 0xe8bd8010};
static const uint32_t loop[] = {0xe2500001, 0x1afffffd, 0xe12fff1e};
#elif defined __aarch64__
static const uint32_t stub[] = {0xf81f0ffe, 0xd63f0000, 0xf84107fe, 0xd65f03c0};
static const uint32_t loop[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#elif defined __mips__
static const uint32_t stub[] = {0x27bdffe0, 0xafbf001c, 0x0080c825, 0x0320f809,
                                0,          0x8fbf001c, 0x03e00008, 0x27bd0020};
static const uint32_t loop[] = {0x2484ffff, 0x1480fffe, 0, 0x03e00008, 0};
#elif defined __riscv
static const uint32_t stub[] = {0xff010113, 0x00113423, 0x000500e7,
                                0x00813083, 0x01010113, 0x00008067};
static const uint32_t loop[] = {0xfff50513, 0xfe051ee3, 0x00008067};
#endif

enum { SLOT = 64, ROUNDS = 100000, LOAD = 0, MOVE = 1 };

static const char *format;
static char *memory;
static FILE *told;
static char *late_text;
static size_t late_size;
static volatile int sink;

static uint64_t now(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static FILE *open_map(void)
{
    char path[64];

    sprintf(path, "/tmp/perf-%d.map", getpid());
    return fopen(path, "w");
}

static void begin(void)
{
    const uint32_t header[10] = {0x4a695444, 1, sizeof header, 0, 0, (uint32_t)getpid()};
    char path[64];

    if (strcmp(format, "jitdump") == 0) {
        sprintf(path, "jit-%d.dump", getpid());
        told = fopen(path, "w+");
        fwrite(header, sizeof header, 1, told);
        mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(told), 0);
    } else {
        told = strcmp(format, "map") == 0 ? open_map() : open_memstream(&late_text, &late_size);
    }
}

static void put_record(uint32_t type, const uint64_t *fields, size_t count, size_t tail_size)
{
    const uint32_t head[] = {type, (uint32_t)(24 + 8 * count + tail_size)}, ids[2] = {0};
    const uint64_t time = now(CLOCK_MONOTONIC);

    fwrite(head, sizeof head, 1, told);
    fwrite(&time, sizeof time, 1, told);
    fwrite(ids, sizeof ids, 1, told);
    fwrite(fields, sizeof *fields, count, told);
}

static void *place(unsigned slot, const void *code, size_t size)
{
    char *start = memcpy(memory + slot * SLOT, code, size);

    __builtin___clear_cache(start, start + size);
    return start;
}

static void *compile(unsigned slot, const void *code, size_t size, const char *name)
{
    uintptr_t start = (uintptr_t)place(slot, code, size);

    if (strcmp(format, "jitdump") == 0) {
        put_record(LOAD, (const uint64_t[]){start, start, size, slot}, 4, strlen(name) + 1 + size);
        fwrite(name, strlen(name) + 1, 1, told);
        fwrite(code, size, 1, told);
    } else {
        fprintf(told, "%lX %zx %s\n", (unsigned long)start, size, name);
    }
    fflush(told);
    return (void *)start;
}

static inline __attribute__((always_inline)) void run(void (*made)(long))
{
    for (uint64_t end = now(CLOCK_THREAD_CPUTIME_ID) + 200000000;
         now(CLOCK_THREAD_CPUTIME_ID) < end;)
        made(ROUNDS);
}

typedef void stub_fn(void (*)(void));
static stub_fn *inner_stub;

FUNCTION void leaf(void)
{
    for (int i = 0; i < ROUNDS; i++)
        sink++;
}

FUNCTION void evaluate(void)
{
    inner_stub(leaf);
    sink++;
}

FUNCTION void stubs(void)
{
    stub_fn *outer = compile(0, stub, sizeof stub, "py::outer:a b.py");

    inner_stub = compile(1, stub, sizeof stub, "py::inner");
    for (uint64_t end = now(CLOCK_THREAD_CPUTIME_ID) + 200000000;
         now(CLOCK_THREAD_CPUTIME_ID) < end;)
        outer(evaluate);
    run(compile(2, loop, sizeof loop, "made_loop"));
}

FUNCTION void run_first(void)
{
    run(compile(0, loop, sizeof loop, "first"));
}

FUNCTION void run_second(void)
{
    run(compile(0, loop, sizeof loop, "second"));
}

/* One address has two functions in turn. */
FUNCTION void reuse(void)
{
    run_first();
    run_second();
}

FUNCTION void move(void)
{
    uintptr_t from = (uintptr_t)compile(0, loop, sizeof loop, "moved");
    uintptr_t to = (uintptr_t)place(3, loop, sizeof loop);

    put_record(MOVE, (const uint64_t[]){to, from, to, sizeof loop, 0}, 5, 0);
    fflush(told);
    run((void *)to);
}

FUNCTION void child(void)
{
    void *inherited = compile(0, loop, sizeof loop, "inherited");

    run(inherited);
    if (fork() == 0) {
        begin();
        run(inherited);
        run(compile(1, loop, sizeof loop, "own"));
        _exit(0);
    }
    wait(NULL);
}

/* Its names take 600 KB, however they are packed. Only the first and the last are of use. */
FUNCTION void crowd(void)
{
    void *first = compile(0, loop, sizeof loop, "first");
    char name[80];

    for (int i = 0; i < 20000; i++) {
        for (int part = 0; part < 8; part++)
            sprintf(name + 8 * part, "%08lx", random());
        compile(1, loop, sizeof loop, name);
    }
    run(compile(2, loop, sizeof loop, "last"));
    run(first);
}

FUNCTION void forever(void)
{
    void *made = compile(0, loop, sizeof loop, "made_before");

    puts("ready");
    fflush(stdout);
    for (;;)
        run(made);
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {{"stubs", stubs}, {"reuse", reuse}, {"move", move},
                  {"child", child}, {"crowd", crowd}, {"forever", forever}};

    format = count > 2 ? words[2] : "map";
    memory =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    begin();
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(words[1], scenes[i].name) == 0)
            scenes[i].run();
    fclose(told);
    if (strcmp(format, "late") == 0)
        fputs(late_text, open_map());
    return 0;
}
