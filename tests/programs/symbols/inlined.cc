/* Calls inlined three deep. The tests find the lines by their comments. */
volatile unsigned sink;

#define INLINE inline __attribute__((always_inline))

namespace shapes
{
template <typename T> struct Box {
    static INLINE void innermost(T value)
    {
        __asm__ volatile(".globl hot_spot\nhot_spot: nop" : : "r"(value)); /* in innermost */
    }
};

INLINE void middle(unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        Box<unsigned>::innermost(i); /* in middle */
}

__attribute__((noinline)) void outer(unsigned count)
{
    sink = 1;
    middle(count); /* in outer */
    sink = 2;
}
} // namespace shapes

extern "C" int main()
{
    shapes::outer(sink);
}
