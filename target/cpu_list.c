#include "target/cpu_list.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "shared/record_options.h"
#include "target/files.h"

enum { WORD_BITS = 8 * sizeof(long) };

bool cpu_list_parse(struct cpu_list *list, const char *text)
{
    uint32_t first, last;

    *list = (struct cpu_list){0};
    while (text && *text) {
        text = record_options_range(text, &first, &last);
        if (!text || last >= CPUS_MAX)
            return false;
        while (first <= last)
            cpu_list_add(list, first++);
    }
    return text;
}

void cpu_list_add(struct cpu_list *list, unsigned cpu)
{
    list->bits[cpu / WORD_BITS] |= 1UL << cpu % WORD_BITS;
}

bool cpu_list_has(const struct cpu_list *list, unsigned cpu)
{
    return list->bits[cpu / WORD_BITS] >> cpu % WORD_BITS & 1;
}

unsigned cpu_list_count(const struct cpu_list *list)
{
    unsigned count = 0;

    for (unsigned cpu = 0; cpu < CPUS_MAX; cpu++)
        count += cpu_list_has(list, cpu);
    return count;
}

void cpu_list_allowed(struct cpu_list *list)
{
    *list = (struct cpu_list){0};
    syscall(SYS_sched_getaffinity, 0, sizeof *list, list);
}

void cpu_list_online(struct cpu_list *list)
{
    /* Small systems do without sysfs. */
    if (!cpu_list_parse(list, file_line("/sys/devices/system/cpu/online")))
        cpu_list_allowed(list);
}

void cpu_list_present(struct cpu_list *list)
{
    if (!cpu_list_parse(list, file_line("/sys/devices/system/cpu/present")))
        cpu_list_online(list);
}

bool cpu_list_move_to(const struct cpu_list *list)
{
    return syscall(SYS_sched_setaffinity, 0, sizeof *list, list) == 0;
}
