/* With -DLIVE it is a program. With -DDROPPED it has functions that nothing calls, and that reach
 * from address 0 across all the code that the linker keeps. With both, the two share a unit. */
extern volatile unsigned sink;

#define TIMES_4(text) text text text text
#define TIMES_16(text) TIMES_4(TIMES_4(text))

#ifdef DROPPED
static inline __attribute__((always_inline)) void dropped_inline(void)
{
    sink = sink * 3 + 1;
    sink = sink * 5 + 2;
}

void callee(void);

/* Frames of many sizes, so that their CFI is wrong for any other code. */
#define JOIN(a, b) a##b
#define NAME(number) JOIN(dropped_, number)
#define FUNCTION(number)                     \
    void NAME(number)(void)                  \
    {                                        \
        volatile char room[64 + 8 * number]; \
                                             \
        room[0] = 1;                         \
        dropped_inline();                    \
        callee();                            \
        sink = room[0];                      \
    }

#define NEXT_FUNCTION() FUNCTION(__COUNTER__)
#define CALL_4(macro) macro() macro() macro() macro()
#define FUNCTIONS_16() \
    CALL_4(NEXT_FUNCTION) CALL_4(NEXT_FUNCTION) CALL_4(NEXT_FUNCTION) CALL_4(NEXT_FUNCTION)
#define FUNCTIONS_64() FUNCTIONS_16() FUNCTIONS_16() FUNCTIONS_16() FUNCTIONS_16()

FUNCTIONS_64()
FUNCTIONS_64()
#endif

#ifdef LIVE
#define KEPT __attribute__((noinline, section(".text.kept")))

volatile unsigned sink;

KEPT void callee(void)
{
    sink++;
}

static inline __attribute__((always_inline)) void live_inline(void)
{
    TIMES_4(sink = sink * 7 + 3;)
}

KEPT void live_function(void)
{
    live_inline();
    callee();
    live_inline();
    TIMES_16(sink++;)
}

KEPT int main(void)
{
    live_function();
    return sink;
}
#endif
