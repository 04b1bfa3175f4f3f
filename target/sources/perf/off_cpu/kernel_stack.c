#include "target/sources/perf/off_cpu/kernel_stack.h"

#include <string.h>

#include "shared/sparse.h"
#include "target/metadata/kallsyms.h"

enum { FUNCTIONS = 512, DEPTH_MAX = 64, SHORTEST_INSTRUCTION = 2 };

/* Open addressing by the hash of the name, which is never 0. */
static SPARSE struct kernel_function {
    uint64_t hash, start;
    bool has_namesakes;
} functions[FUNCTIONS];

static unsigned function_count;

/* Its entry, or else the free one that it would take. */
static struct kernel_function *find(const char *name, uint64_t *hash)
{
    unsigned slot;

    /* FNV-1a */
    for (*hash = 0xcbf29ce484222325; *name; name++)
        *hash = (*hash ^ (uint8_t)*name) * 0x100000001b3;
    *hash |= 1ULL << 63;
    for (slot = *hash % FUNCTIONS; functions[slot].hash && functions[slot].hash != *hash;)
        slot = (slot + 1) % FUNCTIONS;
    return &functions[slot];
}

/* With no `address`, it only notes the name. False if that wasn't looked up. */
static bool take_frame(const char *name, uint64_t offset, uint64_t *address)
{
    uint64_t hash;
    struct kernel_function *function = find(name, &hash);

    if (address) {
        /* The offset could lie beyond the end of another function of that name. */
        *address = function->start + (function->has_namesakes ? SHORTEST_INSTRUCTION : offset);
        return function->start;
    }
    if (!function->hash && function_count < FUNCTIONS * 3 / 4) {
        function->hash = hash;
        function_count++;
    }
    return true;
}

/* The lines are like "[<0>] futex_wait+0xd4/0x1e0". Many kernels give none, as ARM's with SMP, but
 * do name the one function that the thread waits in. */
static unsigned read_frames(int process, int thread, uint64_t *addresses, unsigned room)
{
    struct reader reader = {0};
    unsigned count = 0;
    bool all_known = true;
    const char *waits_in;

    reader_open(&reader, "/proc/%d/task/%d/stack", process, thread);
    for (char *line, *offset; (line = reader_line(&reader));) {
        text_take_word(&line);
        if (count == room || !(offset = strstr(line, "+0x")))
            continue;
        *offset = '\0';
        offset += strlen("+0x");
        all_known &=
            take_frame(line, text_take_number(&offset, 16), addresses ? addresses + count : NULL);
        count++;
    }
    if (count)
        return all_known ? count : 0;
    waits_in = file_line("/proc/%d/task/%d/wchan", process, thread);
    return waits_in && *waits_in != '0' && take_frame(waits_in, SHORTEST_INSTRUCTION, addresses);
}

void kernel_stack_note(int process, int thread)
{
    read_frames(process, thread, NULL, DEPTH_MAX);
}

void kernel_stack_look_up(void)
{
    struct reader reader = {0};
    struct kallsyms_line line;
    uint64_t hash;

    if (function_count)
        reader_open(&reader, KALLSYMS_PATH);
    while (kallsyms_next(&reader, &line)) {
        struct kernel_function *function = find(line.name, &hash);

        if (function->hash && kallsyms_is_code(&line)) {
            function->has_namesakes = function->start;
            function->start = line.address;
        }
    }
}

unsigned kernel_stack_read(int process, int thread, uint64_t *addresses, unsigned room)
{
    return function_count ? read_frames(process, thread, addresses, room) : 0;
}
