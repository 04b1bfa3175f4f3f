/* A library without relocations. -DNAME=... names its hot function. */
__attribute__((noinline)) static void NAME(void)
{
    for (volatile int i = 0; i < 100000; i++)
        ;
}

void entry(void)
{
    NAME();
    __asm__ volatile("");
}
