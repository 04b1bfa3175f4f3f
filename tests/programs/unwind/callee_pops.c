/* An i386 function that returns a structure pops the hidden pointer to it. Here the time goes to
 * leaves that are called between two such calls, under a function that realigns its stack. */
#include <alloca.h>
#include <time.h>

#define FUNCTION __attribute__((noipa))
#define LEAF(name)                            \
    FUNCTION void name(void)                  \
    {                                         \
        for (unsigned i = 0; i < 100000; i++) \
            sink += i ^ __LINE__;             \
    }

struct pair {
    unsigned first, second;
};

static volatile unsigned sink;
static void *volatile escaped;

LEAF(after_direct)
LEAF(after_indirect)

FUNCTION struct pair make_pair(unsigned first)
{
    return (struct pair){first, sink};
}

static struct pair (*volatile maker)(unsigned) = make_pair;

FUNCTION unsigned calls_directly(void)
{
    unsigned first = make_pair(1).second;

    after_direct();
    return make_pair(first).second + first;
}

FUNCTION unsigned calls_by_pointer(void)
{
    unsigned first = maker(1).second;

    after_indirect();
    return maker(first).second + first;
}

/* With alloca() as well, GCC aligns the stack before it sets the frame pointer. */
FUNCTION void realigns(unsigned size)
{
    _Alignas(64) char aligned[64];

    escaped = aligned;
    escaped = alloca(size);
    sink += calls_directly() + calls_by_pointer();
    escaped = NULL;
}

int main(void)
{
    while (clock() < CLOCKS_PER_SEC / 2)
        realigns(40);
    return 0;
}
