/* A library whose function NAME allocates SIZE bytes. */
#include <stdlib.h>

static void *volatile last;

__attribute__((noinline)) void NAME(void)
{
    last = malloc(SIZE);
}

void *enter(void)
{
    NAME();
    return last;
}
