/* Maps libraries straight from a zip, as Android's loader does, and runs each.
 * maps_zip ZIP [OFFSET ENTRY]... where a library's addresses are its offsets. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

enum { PAGE = 4096 };

int main(int count, char **words)
{
    int zip = open(words[1], O_RDONLY);

    for (int i = 2; i + 1 < count; i += 2) {
        long entry = atol(words[i + 1]);
        char *base = mmap(NULL, 4 * PAGE, PROT_READ, MAP_PRIVATE, zip, atol(words[i]));

        mprotect(base + entry / PAGE * PAGE, PAGE, PROT_READ | PROT_EXEC);
        for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;)
            ((void (*)(void))(base + entry))();
    }
    return 0;
}
