#include "target/describe/kernel_maps.h"

#include "target/describe/build_ids.h"
#include "target/describe/kallsyms.h"

enum { MODULES_MAX = 512 };

static struct kernel_anchor anchor;
static bool kernel_is_due;
static struct reader modules;
static uint64_t module_starts[MODULES_MAX];
static unsigned module_count;

const char *kernel_maps_init(void)
{
    return kallsyms_find_anchor(&anchor);
}

/* "virtio 16384 2 virtio_net,virtio_mmio, Live 0xbf000000 (O)". Returns the name. */
static const char *parse_module(char *line, uint64_t *start, uint64_t *size)
{
    const char *name = text_take_word(&line);

    *size = text_take_number(&line, 10);
    for (unsigned i = 0; i < 3; i++)
        text_take_word(&line);
    text_take_number(&line, 10); /* The "0x". */
    *start = text_take_number(&line, 16);
    return name;
}

void kernel_maps_restart(bool anyway)
{
    bool changed = anyway || modules.is_open;
    uint64_t start, size;
    char *line;

    reader_open(&modules, "/proc/modules");
    for (module_count = 0; module_count < MODULES_MAX && (line = reader_line(&modules));) {
        parse_module(line, &start, &size);
        changed |= module_starts[module_count] != start;
        module_starts[module_count++] = start;
    }
    reader_close(&modules);
    kernel_is_due |= changed;
    if (changed)
        reader_open(&modules, "/proc/modules");
}

/* Nothing says where the kernel's code ends, and a module's size includes data that may lie
 * elsewhere. So each is cut off where the next module starts. */
static void send_map(const char *name, uint64_t start, uint64_t size, uint64_t offset)
{
    struct mapping_record record = {.header = {PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, 0},
                                    .process = UINT32_MAX,
                                    .start = start,
                                    .size = size,
                                    .offset = offset};

    for (unsigned i = 0; i < module_count; i++)
        if (module_starts[i] > start && module_starts[i] - start < record.size)
            record.size = module_starts[i] - start;
    made_up_send(&record, name);
}

bool kernel_maps_step(void)
{
    uint64_t start = anchor.address, size;
    char name[80], *line;

    if (kernel_is_due) {
        kernel_is_due = false;
        /* With a hidden anchor all is 0, which readers take for the whole address space. */
        size = start == 0 ? 0 : (start >> 32 ? UINT64_MAX : UINT32_MAX) - start;
        send_map(say_into(name, sizeof name, KERNEL_MAP_NAME "%s", anchor.name), start, size,
                 start);
        build_ids_send_kernel(NULL);
        return true;
    }
    line = reader_line(&modules);
    if (!line)
        return false;
    say_into(name, sizeof name, "[%s]", parse_module(line, &start, &size));
    if (start)
        send_map(name, start, size, 0);
    return true;
}
