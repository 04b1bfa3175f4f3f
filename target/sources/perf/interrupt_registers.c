#include "target/sources/perf/interrupt_registers.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "target/native_cpu.h"
#include "target/say.h"
#include "target/sources/perf/features.h"

static bool kernel_has(unsigned number)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .sample_type = PERF_SAMPLE_REGS_INTR,
                                   .sample_regs_intr = (uint64_t)1 << number,
                                   .disabled = true,
                                   .exclude_kernel = true};

    return features_accepts(&attr, 0, -1);
}

/* The item after this one, in a list with that separator. */
static const char *next_item(const char *item, char separator, size_t *length)
{
    *length = (size_t)(strchrnul(item, separator) - item);
    return item + *length + (item[*length] != '\0');
}

uint64_t interrupt_registers_parse(const char *list)
{
    /* A 32-bit agent may run on a 64-bit kernel. */
    const char *name = native_cpu.is_arm && kernel_has(PERF_REG_ARM64_PC) ? AARCH64_REGISTER_NAMES
                                                                          : REGISTER_NAMES;
    char available[256] = "";
    size_t matched = 0, length, item_length;
    uint64_t mask = 0;

    for (unsigned number = 0; *name; number++) {
        const char *next = next_item(name, ' ', &length);
        size_t used = strlen(available), before = matched;

        if (kernel_has(number)) {
            say_into(available + used, sizeof available - used, " %.*s", (int)length, name);
            for (const char *item = list, *rest; *item; item = rest) {
                rest = next_item(item, ',', &item_length);
                if (item_length == length && strncasecmp(item, name, length) == 0)
                    matched += (size_t)(rest - item);
            }
            mask |= (uint64_t)(!*list || matched > before) << number;
        }
        name = next;
    }
    if (!*available)
        return say("-I needs Linux 3.19, and a kernel that samples this CPU's registers");
    if (matched == strlen(list))
        return mask;
    if (strcmp(list, "?") != 0)
        say("-I: %s names a register that isn't available", list);
    dprintf(STDERR_FILENO, "available registers:%s\n", available);
    return 0;
}
