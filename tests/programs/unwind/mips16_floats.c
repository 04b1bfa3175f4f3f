/* MIPS16e code that calls a MIPS32 function with floats, and so by way of a stub. It also has a
 * frame that is too large for SAVE alone. */
#include <time.h>

#define FUNCTION __attribute__((noipa))

double in_mips32(double value);
extern volatile unsigned sink;

FUNCTION void in_large_frame(void)
{
    for (unsigned i = 0; i < 100000; i++)
        sink += i;
}

FUNCTION void has_large_frame(void)
{
    volatile char room[3000];

    room[0] = 1;
    in_large_frame();
    sink += room[0];
}

FUNCTION void work(void)
{
    sink += in_mips32(2.5) > 0;
    has_large_frame();
    sink++;
}

int main(void)
{
    while (clock() < CLOCKS_PER_SEC / 2)
        work();
    return 0;
}
