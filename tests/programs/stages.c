/* A fixed amount of work in three functions. Usage: stages PARSE DRAW SAVE, each in millions of
 * steps. */
#include <stdlib.h>

static volatile unsigned sink;

#define STAGE(name, factor)                            \
    __attribute__((noipa)) void name(const char *size) \
    {                                                  \
        for (long i = atol(size) * 1000000; i; i--)    \
            sink = sink * (factor) + 1;                \
    }

STAGE(parse, 3)
STAGE(draw, 5)
STAGE(save, 9)

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    parse(argv[1]);
    draw(argv[2]);
    save(argv[3]);
    return 0;
}
