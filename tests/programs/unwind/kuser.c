/* Calls ARM's kuser helpers as the C libraries and libgcc for ARMv5 do. With an argument it never
 * ends, and says when it has begun. */
#include <stdint.h>
#include <unistd.h>

#define FUNCTION __attribute__((noipa))

static volatile int narrow;
static volatile int64_t wide;
static void *volatile pointer;

FUNCTION void uses_helpers(void)
{
    for (int i = 0; i < 1000; i++) {
        int64_t before = wide, after = before + 1;

        ((int (*)(int, int, volatile int *))0xffff0fc0)(narrow, narrow + 1, &narrow);
        ((int (*)(int64_t *, int64_t *, volatile int64_t *))0xffff0f60)(&before, &after, &wide);
        ((void (*)(void))0xffff0fa0)();
        pointer = ((void *(*)(void))0xffff0fe0)();
    }
}

FUNCTION void work(void)
{
    uses_helpers();
    narrow++;
}

int main(int count, char **words)
{
    if (count > 1)
        write(STDOUT_FILENO, "begun\n", 6);
    for (int round = 0; round < 1500 || count > 1; round++)
        work();
    return !words;
}
