/* For mips16_floats.c. The compiler calls through a stub only what it can't see. */
volatile unsigned sink;

__attribute__((noipa)) void in_mips16(void)
{
    for (unsigned i = 0; i < 100000; i++)
        sink ^= i;
}

__attribute__((nomips16)) double in_mips32(double value)
{
    in_mips16();
    return value * sink;
}
