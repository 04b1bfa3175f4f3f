/* The generic events, under perf's names. */
#include <string.h>

#include "shared/options.h"
#include "target/events/event.h"
#include "target/say.h"

/* Rows are in the order of the kernel's numbers, and end with a newline. Spaces part a row's
 * aliases. Tables of pointers would take twice the room. */
static const char hardware_names[] = "cycles cpu-cycles\n"
                                     "instructions\n"
                                     "cache-references\n"
                                     "cache-misses\n"
                                     "branches branch-instructions\n"
                                     "branch-misses\n"
                                     "bus-cycles\n"
                                     "stalled-cycles-frontend idle-cycles-frontend\n"
                                     "stalled-cycles-backend idle-cycles-backend\n"
                                     "ref-cycles\n";
static const char software_names[] = "cpu-clock\n"
                                     "task-clock\n"
                                     "page-faults faults\n"
                                     "context-switches cs\n"
                                     "cpu-migrations migrations\n"
                                     "minor-faults\n"
                                     "major-faults\n"
                                     "alignment-faults\n"
                                     "emulation-faults\n"
                                     "dummy\n"
                                     "bpf-output\n"
                                     "cgroup-switches\n";
static const char cache_names[] = "L1-dcache l1-d l1d L1-data\n"
                                  "L1-icache l1-i l1i L1-instruction\n"
                                  "LLC L2\n"
                                  "dTLB d-tlb Data-TLB\n"
                                  "iTLB i-tlb Instruction-TLB\n"
                                  "branch bpu btb bpc\n"
                                  "node\n";
static const char cache_operations[] = "load loads read\n"
                                       "store stores write\n"
                                       "prefetch prefetches\n";
static const char cache_results[] = "refs access ops\n"
                                    "misses miss\n";

static size_t word_length(const char *word)
{
    size_t length = 0;

    while (word[length] > ' ')
        length++;
    return length;
}

/* Returns the row with the word that `*name` starts with, or -1. Moves past it and a dash. */
static int take_row(const char *table, const char **name)
{
    for (int row = 0; *table; row += *table++ == '\n') {
        size_t length = word_length(table);
        const char *rest = *name + length;

        if (strncmp(table, *name, length) == 0 && (!*rest || (*rest == '-' && rest[1]))) {
            *name = *rest ? rest + 1 : rest;
            return row;
        }
        table += length;
    }
    return -1;
}

static bool resolve_plain(const char *table, const char *name, struct perf_event_attr *attr)
{
    int row = take_row(table, &name);

    attr->config = (unsigned)row;
    return row >= 0 && !*name;
}

static bool resolve_cache(const char *name, struct perf_event_attr *attr)
{
    int cache = take_row(cache_names, &name);
    int operation = take_row(cache_operations, &name);
    int result = take_row(cache_results, &name);

    attr->config = (unsigned)cache | (operation > 0 ? operation << 8 : 0) | (result > 0) << 16;
    return cache >= 0 && !*name;
}

static bool resolve_raw(const char *name, struct perf_event_attr *attr)
{
    char number[24];
    uint64_t config;
    const char *end;

    if (name[0] != 'r' || strlen(name) >= sizeof number - 2)
        return false;
    name += strncmp(name, "r0x", 3) == 0 ? 3 : 1;
    end = options_number(say_into(number, sizeof number, "0x%s", name), &config);
    attr->config = config;
    return end && !*end;
}

bool event_name_resolve(const char *name, struct perf_event_attr *attr)
{
    if (resolve_plain(hardware_names, name, attr))
        attr->type = PERF_TYPE_HARDWARE;
    else if (resolve_plain(software_names, name, attr))
        attr->type = PERF_TYPE_SOFTWARE;
    else if (resolve_cache(name, attr))
        attr->type = PERF_TYPE_HW_CACHE;
    else if (resolve_raw(name, attr))
        attr->type = PERF_TYPE_RAW;
    else {
        attr->config = 0;
        return false;
    }
    return true;
}

static void visit_rows(const char *row, void (*visit)(const char *name, const char *alias))
{
    for (; *row; row = strchr(row, '\n') + 1) {
        char name[64], *alias;

        say_into(name, sizeof name, "%.*s", (int)(strchr(row, '\n') - row), row);
        alias = strchrnul(name, ' ');
        if (*alias)
            *alias++ = '\0';
        visit(name, alias);
    }
}

void event_name_each(void (*visit)(const char *name, const char *alias))
{
    static const char endings[] = "loads load-misses stores store-misses prefetches "
                                  "prefetch-misses\n";
    char name[64];

    visit_rows(hardware_names, visit);
    visit_rows(software_names, visit);
    for (const char *cache = cache_names; *cache; cache = strchr(cache, '\n') + 1)
        for (const char *ending = endings; *ending; ending += word_length(ending) + 1)
            visit(say_into(name, sizeof name, "%.*s-%.*s", (int)word_length(cache), cache,
                           (int)word_length(ending), ending),
                  "");
}
