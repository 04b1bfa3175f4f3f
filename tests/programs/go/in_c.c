/* The C half of with_c.go. Its frame pointers lead to the goroutine's stack. */
#pragma GCC optimize("no-omit-frame-pointer")

void calledBack(int rounds);

__attribute__((noinline)) static void spin_in_c(int rounds)
{
    for (volatile int i = 0; i < rounds; i++)
        ;
}

void in_c(int rounds)
{
    spin_in_c(rounds);
    calledBack(rounds);
}
