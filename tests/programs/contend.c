/* Processes that write to one file, and so wait for its lock. */
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WRITERS = 3, WRITES = 12 };

static char block[4 << 20];

int main(void)
{
    int file = open("contended", O_RDWR | O_CREAT, 0600);

    unlink("contended");
    for (int i = 0; i < WRITERS; i++) {
        if (fork() != 0)
            continue;
        for (int n = 0; n < WRITES; n++)
            if (pwrite(file, block, sizeof block, 0) < 0)
                return 1;
        return 0;
    }
    while (wait(NULL) > 0)
        ;
    return 0;
}
