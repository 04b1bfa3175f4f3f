/* The options of `ptarget record` that every agent has, and the kinds of value that they take. */
#include <string.h>

#include "shared/record_options.h"

const char *record_options_range(const char *list, uint32_t *first, uint32_t *last)
{
    uint64_t from = 0, to;

    list = options_number(list, &from);
    to = from;
    if (list && *list == '-')
        list = options_number(list + 1, &to);
    if (!list || from > to || to > INT32_MAX)
        return NULL;
    *first = (uint32_t)from;
    *last = (uint32_t)to;
    if (*list == ',' && list[1])
        return list + 1;
    return *list ? NULL : list;
}

const char *record_options_process(const char *list, uint32_t *pid)
{
    uint32_t last;
    const char *rest = record_options_range(list, pid, &last);
    const char *end = strchrnul(list, ',');

    if (rest)
        return *pid && *pid == last ? rest : NULL;
    *pid = 0;
    if (list + strspn(list, "0123456789- ") == end || (*end && !end[1]))
        return NULL;
    return *end ? end + 1 : end;
}

static bool are_tasks(const struct option_list *lists, bool may_be_names)
{
    for (unsigned i = 0; i < lists->count; i++) {
        const char *list = lists->items[i];
        uint32_t task;

        do {
            list = record_options_process(list, &task);
            if (!list || !(task || may_be_names))
                return false;
        } while (*list);
    }
    return true;
}

/* The kernel refuses periods with the top bit set. */
bool record_options_positive(const char *text, uint64_t *value)
{
    text = options_number(text, value);
    return text && !*text && *value > 0 && *value <= INT64_MAX;
}

static bool read_duration(const char *text, uint64_t *milliseconds)
{
    uint64_t seconds = 0;

    if (*text != '.')
        text = options_number(text, &seconds);
    if (!text || seconds > UINT32_MAX)
        return false;
    *milliseconds = seconds * 1000;
    if (*text == '.')
        for (unsigned unit = 100; *++text >= '0' && *text <= '9'; unit /= 10)
            *milliseconds += (uint64_t)((unsigned)(*text - '0') * unit);
    return !*text && *milliseconds > 0;
}

bool record_options_size(const char *text, uint64_t *plain, uint64_t *bytes)
{
    static const char units[] = "BKMG";
    const char *unit;
    uint64_t size;

    text = options_number(text, &size);
    if (!text || size == 0 || size > INT32_MAX)
        return false;
    if (!*text) {
        *plain = size;
        return true;
    }
    unit = strchr(units, *text & ~0x20);
    if (!unit || !*unit || text[1])
        return false;
    *bytes = size << (10 * (unit - units));
    return true;
}

static bool read_call_graph(const char *text, struct record_settings *settings)
{
    static const char modes[][6] = {
        [CALL_GRAPH_FP] = "fp", [CALL_GRAPH_DWARF] = "dwarf", [CALL_GRAPH_LEAN] = "lean"};
    const char *comma = strchrnul(text, ',');
    size_t length = (size_t)(comma - text);
    uint64_t bytes;

    for (enum call_graph_mode mode = CALL_GRAPH_FP; mode <= CALL_GRAPH_LEAN; mode++) {
        if (strncmp(text, modes[mode], length) != 0 || modes[mode][length])
            continue;
        settings->call_graph = mode;
        settings->call_graph_named = true;
        if (!*comma)
            return true;
        if (mode == CALL_GRAPH_FP || !record_options_positive(comma + 1, &bytes) ||
            bytes > STACK_COPY_MAX)
            return false;
        settings->stack_bytes = ((uint32_t)bytes + 7) & ~7U;
        return true;
    }
    return false;
}

const char *record_options_check_basics(const struct record_options *options,
                                        struct record_settings *settings)
{
    if (options->stacks)
        settings->call_graph = CALL_GRAPH_LEAN;
    if (options->frequency && strcmp(options->frequency, "max") == 0)
        settings->frequency = UINT64_MAX;
    else if (options->frequency &&
             !record_options_positive(options->frequency, &settings->frequency))
        return "-F takes a whole number above 0, or max";
    if (options->duration && !read_duration(options->duration, &settings->duration_ms))
        return "--duration takes seconds, as in 10 or 0.5";
    if (options->ring_size &&
        !record_options_size(options->ring_size, &settings->ring_pages, &settings->ring_bytes))
        return "-m takes a number of pages, or a size such as 512K";
    if (options->call_graph && !read_call_graph(options->call_graph, settings))
        return "--call-graph takes fp, dwarf[,BYTES] or lean[,BYTES], with BYTES up to 65528";
    if (!are_tasks(&options->pids, true) || !are_tasks(&options->tids, false))
        return "-p and -t take task numbers, as in 412,530, and -p also names";
    if (options->all_cpus && (options->pids.count || options->tids.count))
        return "-a covers every task; leave out either it or -p and -t";
    return NULL;
}
