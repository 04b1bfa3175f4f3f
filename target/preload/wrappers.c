/* The functions that stand in front of the allocator's. Each passes its call on unchanged. C++'s
 * new and delete come here by way of malloc() and free(). */
#include "target/preload/wrappers.h"

#include <asm/mman.h>
#include <errno.h>

#include "target/preload/blocks.h"
#include "target/preload/frame_pointers.h"
#include "target/preload/next_symbols.h"
#include "target/preload/old_musl.h"
#include "target/preload/own_allocators.h"
#include "target/preload/process.h"
#include "target/preload/sampler.h"

/* The compiler leaves these registers alone in this file, so they keep the caller's values. Clang
 * can't be told so, and only checks this file. */
#if defined FRAME_POINTER && !defined __clang__
register uintptr_t frame_pointer __asm__(FRAME_POINTER);
#else
static const uintptr_t frame_pointer = 0;
#endif
#ifdef OTHER_FRAME_POINTER
register uintptr_t other_frame_pointer __asm__(OTHER_FRAME_POINTER);
#else
#define other_frame_pointer frame_pointer
#endif

#define CALLER_PC ((uintptr_t)__builtin_return_address(0))
#define CALLER_SP ((uintptr_t)__builtin_dwarf_cfa())
#define NEXT(name, index) ((__typeof__(&(name)))next[index].function.start)
#define SLOW __attribute__((noinline))

/* On a 32-bit CPU the offset has one word or two, by the C library, and may be aligned. Passing on
 * this many words covers all of that. */
#define MMAP_PARAMETERS \
    void *hint, size_t length, int protection, int flags, long fd, long a, long b, long c
#define MMAP_ARGUMENTS hint, length, protection, flags, fd, a, b, c

/* The C library's headers would rename some of these. */
void *malloc(size_t size);
void free(void *block);
void *calloc(size_t count, size_t size);
void *realloc(void *old, size_t size);
void *memalign(size_t alignment, size_t size);
void *aligned_alloc(size_t alignment, size_t size);
int posix_memalign(void **block, size_t alignment, size_t size);
void *valloc(size_t size);
void *pvalloc(size_t size);
void *mmap(MMAP_PARAMETERS);
void *mmap64(MMAP_PARAMETERS);
void *mremap(void *old, size_t old_length, size_t length, int flags, void *target);
int munmap(void *start, size_t length);
int dlclose(void *handle);
int getpagesize(void);

enum { REMAP_TO_TARGET = 2 }; /* MREMAP_FIXED */

enum wrapped {
    MALLOC,
    FREE,
    CALLOC,
    REALLOC,
    MEMALIGN,
    ALIGNED_ALLOC,
    POSIX_MEMALIGN,
    VALLOC,
    PVALLOC,
    MMAP,
    MMAP64,
    MREMAP,
    MUNMAP,
    DLCLOSE,
    MUSL_MARK, /* It is only looked up. */
    WRAPPED,
};

static const char *const names[WRAPPED + 1] = {
    "malloc",  "free", "calloc", "realloc", "memalign", "aligned_alloc", "posix_memalign", "valloc",
    "pvalloc", "mmap", "mmap64", "mremap",  "munmap",   "dlclose",       MUSL_SYMBOL};

static struct next_symbol next[WRAPPED];
static struct code_range own_code;
static bool is_ready;

/* Other libraries' constructors may allocate before ours runs. False if the C library lacks the
 * function. */
static bool prepare(enum wrapped function)
{
    if (is_ready && next[function].function.start)
        return true;

    int saved_errno = errno;

    if (!next[function].function.start)
        own_code = next_symbols_find(names, next);
    is_ready = process_attach();
    errno = next[function].function.start ? saved_errno : ENOSYS;
    return next[function].function.start;
}

__attribute__((constructor)) static void start(void)
{
    int saved_errno = errno;

    prepare(MALLOC);
    process_follow_forks();
    own_allocators_report();
    errno = saved_errno;
}

static void report(unsigned kind)
{
    int saved_errno = errno;

    process_report(kind);
    errno = saved_errno;
}

__attribute__((destructor)) static void finish(void)
{
    report(SLOT_EXITING);
}

/* One allocator function may call another, and the outer call counts the block. */
static bool is_nested(uintptr_t pc)
{
    for (enum wrapped function = MALLOC; function < MMAP; function++)
        if (code_range_holds(next[function].function, pc))
            return true;
    return code_range_holds(own_code, pc);
}

static struct allocator_call call_from(uintptr_t pc, uintptr_t sp)
{
    return (struct allocator_call){pc, sp, {frame_pointer, other_frame_pointer}};
}

/* The weight of a block that is about to be allocated, if sampler_passes() didn't pass it. */
static size_t weigh(size_t size, uintptr_t sp)
{
    bool is_recorded = queue_heap && !HEAP_READ(queue_heap->is_stopped);

    return is_ready ? sampler_weigh(sp, size, is_recorded ? queue_heap->interval : 0) : 0;
}

static inline size_t weigh_any(size_t size, uintptr_t sp)
{
    return sampler_passes(sp, size) ? 0 : weigh(size, sp);
}

static SLOW void add_block_at(uint32_t ticks, void *block, size_t size, size_t weight, uintptr_t pc,
                              uintptr_t sp)
{
    struct allocator_call call = call_from(pc, sp);
    unsigned kind = size >= queue_heap->interval ? HEAP_EXACT : HEAP_ALLOCATED;

    if (block && !is_nested(pc))
        blocks_add((struct new_block){(uintptr_t)block, weight, 0, kind, ticks}, &call);
}

static void add_block(void *block, size_t size, size_t weight, uintptr_t pc, uintptr_t sp)
{
    add_block_at(0, block, size, weight, pc, sp);
}

static SLOW void *allocate(enum wrapped function, size_t size, uintptr_t pc, uintptr_t sp)
{
    if (!prepare(function))
        return NULL;

    size_t weight = weigh_any(size, sp);
    void *block = NEXT(malloc, function)(size);

    if (weight)
        add_block(block, size, weight, pc, sp);
    return block;
}

/* After the C library has failed an aligned allocation with ENOMEM. */
static void *align_by_hand(size_t alignment, size_t size, int errno_of_success)
{
    const struct musl_allocator musl = {NEXT(malloc, MALLOC), NEXT(aligned_alloc, ALIGNED_ALLOC),
                                        NEXT(free, FREE)};
    bool is_musls = next[MUSL_MARK].object.start == next[MALLOC].object.start;
    void *block = is_musls ? old_musl_allocate_aligned(&musl, alignment, size) : NULL;

    errno = block ? errno_of_success : ENOMEM;
    return block;
}

/* For the functions whose arguments are two sizes. */
static SLOW void *allocate_by_two(enum wrapped function, size_t first, size_t second, uintptr_t pc,
                                  uintptr_t sp)
{
    if (!prepare(function))
        return NULL;

    /* If the product overflows, there is no block. */
    size_t size = function == CALLOC ? first * second : second, weight = weigh_any(size, sp);
    int saved_errno = errno;
    void *block = NEXT(calloc, function)(first, second);

    if (!block && function != CALLOC && errno == ENOMEM)
        block = align_by_hand(first, size, saved_errno);
    if (weight)
        add_block(block, size, weight, pc, sp);
    return block;
}

/* No block passes the sampler before the functions are found. */
void *malloc(size_t size)
{
    if (sampler_passes(CALLER_SP, size))
        return NEXT(malloc, MALLOC)(size);
    return allocate(MALLOC, size, CALLER_PC, CALLER_SP);
}

static SLOW void release(void *block)
{
    if (queue_heap)
        blocks_release(blocks_claim(block));
    if (prepare(FREE))
        NEXT(free, FREE)(block);
}

void free(void *block)
{
    if (queue_heap && !blocks_may_have(block))
        NEXT(free, FREE)(block);
    else
        release(block);
}

void *calloc(size_t count, size_t size)
{
    if (sampler_passes(CALLER_SP, count * size))
        return NEXT(calloc, CALLOC)(count, size);
    return allocate_by_two(CALLOC, count, size, CALLER_PC, CALLER_SP);
}

/* It counts as a release and a new block, whether or not that has moved. */
void *realloc(void *old, size_t size)
{
    if (!is_ready && !prepare(REALLOC))
        return NULL;

    size_t weight = weigh_any(size, CALLER_SP);
    int slot = queue_heap && blocks_may_have(old) ? blocks_claim(old) : NO_SLOT;
    void *block = NEXT(realloc, REALLOC)(old, size);
    uint32_t ticks = 0;

    if (slot != NO_SLOT && !block && size)
        blocks_restore(slot, old);
    else if (slot != NO_SLOT)
        ticks = blocks_release(slot);
    if (weight)
        add_block_at(ticks, block, size, weight, CALLER_PC, CALLER_SP);
    return block;
}

void *memalign(size_t alignment, size_t size)
{
    return allocate_by_two(MEMALIGN, alignment, size, CALLER_PC, CALLER_SP);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return allocate_by_two(ALIGNED_ALLOC, alignment, size, CALLER_PC, CALLER_SP);
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
    if (!prepare(POSIX_MEMALIGN))
        return ENOMEM;

    size_t weight = weigh_any(size, CALLER_SP);
    int saved_errno = errno;
    int problem = NEXT(posix_memalign, POSIX_MEMALIGN)(block, alignment, size);
    void *by_hand = problem == ENOMEM ? align_by_hand(alignment, size, saved_errno) : NULL;

    if (by_hand) {
        *block = by_hand;
        problem = 0;
    }
    if (weight && !problem)
        add_block(*block, size, weight, CALLER_PC, CALLER_SP);
    return problem;
}

void *valloc(size_t size)
{
    return allocate(VALLOC, size, CALLER_PC, CALLER_SP);
}

void *pvalloc(size_t size)
{
    return allocate(PVALLOC, size, CALLER_PC, CALLER_SP);
}

/* An allocator's own mappings hold blocks that are counted already. */
static bool counts_mappings(uintptr_t pc)
{
    return queue_heap && !code_range_holds(next[MALLOC].object, pc) &&
           !code_range_holds(own_code, pc);
}

static size_t in_pages(size_t length)
{
    size_t page = (size_t)getpagesize();

    return (length + page - 1) & ~(page - 1);
}

static void add_mapping(void *start, size_t length, uint32_t ticks,
                        const struct allocator_call *call)
{
    length = in_pages(length);
    blocks_add((struct new_block){(uintptr_t)start, length, length, HEAP_EXACT, ticks}, call);
}

static bool has_failed(const void *mapping)
{
    return (intptr_t)mapping == -1;
}

/* Memory that can't be written is only a reservation of addresses. */
static SLOW void *map(MMAP_PARAMETERS, enum wrapped function, uintptr_t pc, uintptr_t sp)
{
    void *start = prepare(function) ? NEXT(mmap, function)(MMAP_ARGUMENTS) : (void *)-1;
    struct allocator_call call = call_from(pc, sp);

    if (has_failed(start) || !counts_mappings(pc))
        return start;
    if (flags & MAP_FIXED)
        blocks_unmap((uintptr_t)start, in_pages(length), &call);
    if (flags & MAP_ANONYMOUS && protection & PROT_WRITE)
        add_mapping(start, length, 0, &call);
    return start;
}

void *mmap(MMAP_PARAMETERS)
{
    return map(MMAP_ARGUMENTS, MMAP, CALLER_PC, CALLER_SP);
}

void *mmap64(MMAP_PARAMETERS)
{
    return map(MMAP_ARGUMENTS, MMAP64, CALLER_PC, CALLER_SP);
}

/* Like a block, a mapping is released while its addresses are still its own. */
void *mremap(void *old, size_t old_length, size_t length, int flags, void *target)
{
    struct allocator_call call = call_from(CALLER_PC, CALLER_SP);

    if (!prepare(MREMAP))
        return (void *)-1;

    uint32_t released_at =
        counts_mappings(call.pc) ? blocks_unmap((uintptr_t)old, in_pages(old_length), &call) : 0;
    void *start = NEXT(mremap, MREMAP)(old, old_length, length, flags, target);

    if (!has_failed(start) && flags & REMAP_TO_TARGET && counts_mappings(call.pc))
        blocks_unmap((uintptr_t)start, in_pages(length), &call);
    if (released_at)
        add_mapping(has_failed(start) ? old : start, has_failed(start) ? old_length : length,
                    released_at, &call);
    return start;
}

SLOW void wrappers_note_unmap(uintptr_t start, size_t length, uintptr_t pc, uintptr_t sp)
{
    struct allocator_call call = call_from(pc, sp);

    if (counts_mappings(pc) && length && in_pages(start) == start)
        blocks_unmap(start, in_pages(length), &call);
}

int munmap(void *start, size_t length)
{
    if (!prepare(MUNMAP))
        return -1;
    wrappers_note_unmap((uintptr_t)start, length, CALLER_PC, CALLER_SP);
    return NEXT(munmap, MUNMAP)(start, length);
}

int dlclose(void *handle)
{
    if (!prepare(DLCLOSE))
        return -1;
    report(SLOT_UNLOADING);
    return NEXT(dlclose, DLCLOSE)(handle);
}
