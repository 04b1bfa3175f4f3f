/* Takes one page fault in each of the 16 pages of a variable. */
enum { PAGE = 4096, PAGES = 16 };

static _Alignas(PAGE) volatile char zeroed[PAGES * PAGE];

static __attribute__((noinline)) void touch(void)
{
    for (unsigned at = 0; at < sizeof zeroed; at += PAGE)
        zeroed[at] = 1;
}

int main(void)
{
    touch();
    return 0;
}
