/* split.c's leaves, to be listed and not run. One is MIPS32 code between MIPS16e code. */
#define LEAF(name, mode)                         \
    __attribute__((noipa, mode)) void name(void) \
    {                                            \
        for (unsigned i = 0; i < sink; i++)      \
            sink += i ^ __LINE__;                \
    }

static volatile unsigned sink;

LEAF(leaf_sixty, mips16)
LEAF(leaf_thirty, nomips16)
LEAF(leaf_ten, mips16)

int main(void)
{
    leaf_sixty();
    leaf_thirty();
    leaf_ten();
    return 0;
}
