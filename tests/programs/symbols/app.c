/* A program or library whose names the tests look up. With -DREBUILT, another build of it. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

volatile unsigned sink;

#ifdef REBUILT
KEEP void newcomer(void)
{
    for (unsigned i = 0; i < 50; i++)
        sink = sink * 7 + i;
}
#endif

KEEP void exported(void)
{
    sink++;
}

extern void __exported(void) __attribute__((alias("exported")));
extern void exported_weakly(void) __attribute__((weak, alias("exported")));

KEEP static void hidden(void)
{
    for (unsigned i = 0; i < 1000; i++)
        sink = sink * 33 + i;
}

KEEP void labelled(void)
{
    sink += 2;
    /* Data among the instructions makes the assembler add mapping symbols. */
    __asm__ volatile(".globl a_label\na_label: nop\n.balign 4\n.word 0, 0\nafter_data: nop");
    sink += 3;
}

/* As hand-written assembly often is: a function with no size. */
__asm__(".text\n.balign 4\n.globl sizeless\n.type sizeless, %function\n"
        "sizeless: nop\nnop\nnop\nnop\nnop\nnop\nnop\nnop\n");

int main(int argc, char **argv)
{
    exported();
    hidden();
    labelled();
    return getpid() + atoi(argv[0]) + (int)strlen(argv[argc - 1]) + (int)sleep(sink);
}
