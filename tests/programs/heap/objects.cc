// Allocates by each kind of new, and deletes one of each again.
#include <new>

struct alignas(256) Aligned {
    char bytes[3 << 16];
};

struct Plain {
    char bytes[1 << 16];
};

static void *volatile last;

#define SITE(name, expression)                       \
    extern "C" __attribute__((noinline)) void name() \
    {                                                \
        last = expression;                           \
    }

SITE(by_new, new Plain)
SITE(by_array, new char[2 << 16])
SITE(by_aligned, new Aligned)
SITE(by_nothrow, new (std::nothrow) char[4 << 16])

int main()
{
    by_new(), delete static_cast<Plain *>(last);
    by_array(), delete[] static_cast<char *>(last);
    by_aligned(), delete static_cast<Aligned *>(last);
    by_new(), by_array(), by_aligned(), by_nothrow();
}
