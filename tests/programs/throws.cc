// Exceptions that leave, pass through and end in probed functions. It has no headers, so that clang
// builds it for any CPU.
#define CALLED extern "C" __attribute__((noinline))

extern "C" int printf(const char *format, ...);

volatile int sink;

CALLED int throws(int number)
{
    if (number % 2)
        throw number;
    return sink;
}

CALLED int passes(int number)
{
    return throws(number) + sink;
}

CALLED int catches(int number)
{
    try {
        passes(number);
    } catch (int caught) {
        return caught;
    }
    return sink;
}

int main()
{
    int sum = 0;

    for (int i = 0; i < 5; i++)
        sum += catches(i + sink);
    printf("caught %d\n", sum);
    return 0;
}
