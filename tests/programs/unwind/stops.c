/* Stacks that stop early, and the same code once the report's advice has been followed. The first
 * word on the command line names the scene, and the second is its number. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define FUNCTION __attribute__((noipa))

enum { KIB = 1024, PAGE = 4096 };

static volatile unsigned sink;
static char *volatile escaped;

/* Takes 20 ms of CPU time, nearly all of it in this function. */
FUNCTION void leaf(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 50; clock() < end;)
        for (unsigned i = 0; i < 200000; i++)
            sink += i;
}

FUNCTION void handler(int number)
{
    leaf();
    sink += number;
}

/* 0 keeps the handler on the thread's stack. 1 to 3 give it one on the heap, in a mapping, or
 * further up on the thread's. */
FUNCTION void signalled(int place)
{
    char room[32 * KIB];
    stack_t stack = {.ss_sp = escaped = room, .ss_size = sizeof room};

    if (place == 1)
        stack.ss_sp = malloc(sizeof room);
    if (place == 2)
        stack.ss_sp =
            mmap(NULL, sizeof room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(room, 0, sizeof room);
    sigaltstack(&stack, NULL);
    sigaction(SIGUSR1,
              &(struct sigaction){.sa_handler = handler, .sa_flags = place ? SA_ONSTACK : 0}, NULL);
    kill(getpid(), SIGUSR1);
    escaped = NULL;
}

/* Each level takes a little over 1 KiB. */
FUNCTION void wide_frames(int levels)
{
    char room[KIB];

    memset(escaped = room, 0, sizeof room);
    if (levels > 1)
        wide_frames(levels - 1);
    else
        leaf();
    escaped = NULL;
}

FUNCTION void descend(int levels)
{
    if (levels > 1)
        descend(levels - 1);
    else
        leaf();
    sink++;
}

FUNCTION void with_array(int filled)
{
    char room[16000];

    escaped = room;
    if (filled)
        memset(escaped, 0, sizeof room);
    leaf();
    escaped = NULL;
}

/* Puts the next scene on stack pages that the start-up code has not touched. */
FUNCTION void far_down(int filled)
{
    char room[256 * KIB];

    escaped = room;
    with_array(filled);
    escaped = NULL;
}

#ifdef __x86_64__
/* Only its CFI says where the frame is: it jumps through a pointer, and never returns. */
FUNCTION void realigned(int size)
{
    static void *volatile next;
    char room[size] __attribute__((aligned(64))), fixed[64] __attribute__((aligned(64)));

    next = size > 1 ? &&work : &&end;
    escaped = room;
    escaped = fixed;
    goto *next;
work:
    leaf();
end:
    exit(0);
}

/* Calls its argument. The first keeps a frame pointer, and the second has other data there. */
static const unsigned char with_pointer[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
static const unsigned char without_pointer[] = {0x55, 0x31, 0xed, 0xff, 0xd7, 0x5d, 0xc3};
/* dec %edi; jnz .-2; ret */
static const unsigned char count_down[] = {0xff, 0xcf, 0x75, 0xfc, 0xc3};

static void *compile(const unsigned char *code, size_t size)
{
    return memcpy(
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
        code, size);
}

FUNCTION void jit_caller(int keeps_pointer)
{
    void (*made)(void (*)(void)) = keeps_pointer ? compile(with_pointer, sizeof with_pointer)
                                                 : compile(without_pointer, sizeof without_pointer);

    made(leaf);
    sink++;
}

/* Prints its pid and a line for a perf map. */
FUNCTION void jit_leaf(int rounds)
{
    void (*made)(int) = compile(count_down, sizeof count_down);

    printf("%d %lx %zx made_leaf\n", getpid(), (unsigned long)made, sizeof count_down);
    for (clock_t end = clock() + CLOCKS_PER_SEC / 50; clock() < end;)
        made(rounds);
}

/* Keeps its stack pointer in memory, where only CFI can tell of it. With -DCFI=1 it has CFI that
 * omits this, and with -DCFI=2 the right one. */
void assembly(int);
#if CFI == 2
#define BEGIN ".cfi_startproc\n"
#define SAVED ".cfi_escape 0x0f, 5, 0x77, 0, 0x06, 0x23, 8\n"
#define END ".cfi_endproc\n"
#elif CFI == 1
#define BEGIN ".cfi_startproc\n"
#define SAVED ""
#define END ".cfi_endproc\n"
#else
#define BEGIN ""
#define SAVED ""
#define END ""
#endif
__asm__(".text\n.type assembly, @function\nassembly:\n" BEGIN "mov %rsp, %rax\n"
        "bswap %rax\nmov %rax, escaped(%rip)\nbswap %rax\n"
        "xchg %rsp, %rdx\nsub $72, %rdx\nxchg %rsp, %rdx\nmov %rax, (%rsp)\n" SAVED "call leaf\n"
        "mov escaped(%rip), %rax\nbswap %rax\nxchg %rax, %rsp\nret\n" END
        ".size assembly, . - assembly\n");
#endif

static const struct {
    const char *name;
    void (*run)(int);
} scenes[] = {
    {"signalled", signalled},   {"wide_frames", wide_frames},
    {"descend", descend},       {"far_down", far_down},
#ifdef __x86_64__
    {"jit_caller", jit_caller}, {"jit_leaf", jit_leaf},
    {"assembly", assembly},     {"realigned", realigned},
#endif
};

int main(int count, char **words)
{
    for (size_t i = 0; count == 3 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(words[1], scenes[i].name) == 0)
            scenes[i].run(atoi(words[2]));
    return 0;
}
