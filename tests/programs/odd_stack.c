/* Spins on ARM with a stack pointer that is no multiple of 8, as in a prologue. */
#include <time.h>

int main(void)
{
    while (clock() < CLOCKS_PER_SEC)
        __asm__ volatile("push {r0}; mov r0, #0x100000; 1: subs r0, #1; bne 1b; pop {r0}" ::: "cc");
    return 0;
}
