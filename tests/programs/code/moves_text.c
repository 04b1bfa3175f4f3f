/* Replaces a page of its own text by anonymous memory, as loaders for huge pages do.
 *
 *   moves_text copy      with a copy of the page
 *   moves_text forever   the same, and runs until it is killed
 *   moves_text other     with other code, as a JIT compiler might after a library was unloaded
 *
 * Built with -Dmain=library_main it is a library, which takes the same arguments. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { PAGE = 4096 };

#define MOVED __attribute__((noinline, noclone, no_reorder, section("moved")))

static volatile int sink;

MOVED __attribute__((aligned(PAGE))) static void hot(long rounds)
{
    while (rounds--)
        sink++;
}

MOVED static void outer(void)
{
    hot(100000);
    sink++;
}

#ifndef OWN_SEGMENT
MOVED __attribute__((aligned(PAGE), used)) static void next_page(void)
{
}
#endif

int main(int count, char **words)
{
    /* dec %rdi; jnz back; ret */
    static const unsigned char other[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
    static char copy[PAGE];
    void (*volatile first)(long) = hot;
    const char *mode = words[count - 1];

    memcpy(copy, (void *)first, PAGE);
    if (strcmp(mode, "other") == 0)
        memcpy(copy, other, sizeof other);
    mmap((void *)first, PAGE, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1,
         0);
    memcpy((void *)first, copy, PAGE);
    mprotect((void *)first, PAGE, PROT_READ | PROT_EXEC);
    puts("ready");
    fflush(stdout);
    while (strcmp(mode, "forever") == 0 || clock() < CLOCKS_PER_SEC * 3 / 10)
        outer();
    return 0;
}
