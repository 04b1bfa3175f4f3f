/* Code without frame pointers, whose RBP points to what the kernel takes for a frame record. */
#include <time.h>

int main(void);

static void *table[2] = {0, main};

__attribute__((noinline)) void spin(void)
{
    __asm__ volatile("mov %0, %%rbp; mov $1000000, %%ecx; 1: dec %%ecx; jnz 1b"
                     :
                     : "r"(table)
                     : "rbp", "rcx", "memory");
}

__attribute__((noinline)) void outer(void)
{
    while (clock() < CLOCKS_PER_SEC / 5)
        spin();
}

int main(void)
{
    outer();
    return 0;
}
