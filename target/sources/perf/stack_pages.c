#include "target/sources/perf/stack_pages.h"

#include <errno.h>
#include <unistd.h>

#include "target/files.h"

enum {
    REMEMBERED = 251,
    /* The kernel copies in blocks, so a copy may end this far before the page that stopped it. */
    REACH = 128,
};

/* Each thread's page is tried once: most copies end at the top of their stack, for good. */
static uint32_t tried[REMEMBERED];
/* Each refusal may put a message on the console. */
static bool refused;

/* Only the page that the kernel itself wanted, since what lies beyond may be a device's registers.
 * process_vm_readv() would leave those alone, but small kernels don't have it. */
void stack_pages_fill(const struct sample_layout *layout, const struct sample_parts *parts)
{
    uint64_t sp = sample_register(layout, parts, layout->sp_register, NATIVE_BIG_ENDIAN);
    int thread = (int)(parts->words[WORD_TID] >> (NATIVE_BIG_ENDIAN ? 0 : 32));
    uint64_t end = sp + parts->stack.size;
    uint32_t page_mask = -(uint32_t)getpagesize();
    uint32_t key =
        ((uint32_t)end & page_mask) + ((uint32_t)(end + REACH - 1) & page_mask) + (uint32_t)thread;
    uint32_t *slot = &tried[key % REMEMBERED];
    char bytes[REACH];

    if (*slot == key || refused)
        return;
    *slot = key;

    int memory = file_open("/proc/%d/mem", thread);

    if (memory < 0) {
        refused = errno == EACCES;
        return;
    }
    (void)!pread(memory, bytes, sizeof bytes, (off_t)end);
    close(memory);
}
