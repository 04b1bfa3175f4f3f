#include "target/off_cpu/kernel_stack.h"

#include <string.h>

#include "target/describe/kallsyms.h"

enum { FUNCTIONS = 512, DEPTH_MAX = 64, SHORTEST_INSTRUCTION = 2 };

/* Open addressing by the hash of the name, which is never 0. */
static struct kernel_function {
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

/* "[<0>] futex_wait+0xd4/0x1e0". With no `addresses`, it notes the names. */
static unsigned read_frames(int process, int thread, uint64_t *addresses, unsigned room)
{
    struct reader reader = {0};
    unsigned count = 0;
    uint64_t hash;

    reader_open(&reader, "/proc/%d/task/%d/stack", process, thread);
    for (char *line; count < room && (line = reader_line(&reader));) {
        text_take_word(&line);

        char *offset = strstr(line, "+0x");

        if (!offset)
            continue;
        *offset = '\0';
        offset += strlen("+0x");

        struct kernel_function *function = find(line, &hash);

        if (!addresses) {
            if (!function->hash && function_count < FUNCTIONS * 3 / 4) {
                function->hash = hash;
                function_count++;
            }
        } else if (function->start) {
            /* The offset could lie beyond the end of another function of that name. */
            addresses[count++] =
                function->start +
                (function->has_namesakes ? SHORTEST_INSTRUCTION : text_take_number(&offset, 16));
        } else {
            count = room = 0;
        }
    }
    reader_close(&reader);
    return count;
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
