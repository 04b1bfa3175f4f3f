/* Goes through frames of many shapes, a few times and in few instructions, so that a debugger can
 * step through all of it. Nothing in it depends on the time. With FIXED_FRAMES, no frame grows. */
#include <alloca.h>
#include <stdarg.h>
#include <stdlib.h>

#define FUNCTION __attribute__((noipa))
#define KEEP(array) __asm__ volatile("" : : "r"(array) : "memory")

enum { ROUNDS = 3 };

static volatile int sink, size = 24;

FUNCTION int leaf(int value)
{
    return value + sink;
}

/* So short that each of its bytes has a bit of its own in a frame rule. */
FUNCTION int tiny(int value)
{
    return leaf(value) + 1;
}

FUNCTION int with_tail_call(int value)
{
    return tiny(leaf(value));
}

FUNCTION int with_early_return(int value)
{
    if (value < 0)
        return 0;
    return with_tail_call(value) + value;
}

FUNCTION int with_array(int value)
{
    char room[1100];

    KEEP(room);
    return with_early_return(value) + with_early_return(-1);
}

FUNCTION int with_varargs(int count, ...)
{
    va_list list;
    int sum = with_array(count);

    va_start(list, count);
    while (count--)
        sum += va_arg(list, int);
    va_end(list);
    return sum;
}

FUNCTION int with_alloca(int count)
{
#ifdef FIXED_FRAMES
    /* Dead frames that led up to main() from here could pass for live ones. */
    char room[24] = {0};
#else
    char *room = alloca(count);
#endif

    KEEP(room);
    return with_varargs(2, 1, count) + 1;
}

FUNCTION void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    sink = tiny(depth);
}

FUNCTION int compare(const void *a, const void *b)
{
    return tiny(*(const int *)a) - *(const int *)b;
}

int main(void)
{
    static const int numbers[] = {1, 3, 5};
    /* The C library's header may have a copy to inline. */
    __typeof__(bsearch) *volatile search = bsearch;

    for (int round = 0; round < ROUNDS; round++) {
        sink = with_alloca(size);
        descend(3);
        sink =
            !search(numbers, numbers, sizeof numbers / sizeof *numbers, sizeof *numbers, compare);
    }
    return 0;
}
