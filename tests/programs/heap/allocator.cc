// An allocator's library whose new doesn't call malloc(), as jemalloc's doesn't.
#include <cstddef>

extern "C" void *__libc_malloc(std::size_t size);

extern "C" void *malloc(std::size_t size)
{
    return __libc_malloc(size);
}

void *operator new(std::size_t size)
{
    return __libc_malloc(size);
}
