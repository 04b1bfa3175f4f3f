#include "shared/left_out.h"

#include <string.h>

const struct left_out record_left_out[] = {
    {"b branch-any j branch-filter", "use -g"},
    {"G cgroup u uid all-cgroups namespaces", "use -p or -a"},
    {"per-thread", "use -t or -i"},
    {"all-user all-kernel", "give events :u or :k"},
    {"S snapshot", "use --overwrite"},
    {"switch-events", "use --off-cpu"},
    {"switch-output switch-max-files", "give it to phost receive"},
    {"user-regs", "use --call-graph dwarf"},
    {"phys-data data-page-size code-page-size", "use -d"},
    {"n no-samples", "use stat"},
    {"z compression-level aio threads buildid-all buildid-mmap", "it isn't needed"},
    {0},
};

const struct left_out stat_left_out[] = {
    {"A no-aggr per-core per-die per-socket per-node", "use -C"},
    {"per-thread", "use -t"},
    {"G cgroup", "use -p"},
    {"d detailed M metrics metric-only topdown T transaction", "name the events with -e"},
    {"all-user all-kernel", "give events :u or :k"},
    {"j json-output", "use -x"},
    {"timeout interval-count", "use --duration"},
    {"log-fd", "use -o"},
    {"pre post S sync", "do that in a script"},
    {0},
};

const char *left_out_advice(const struct left_out *table, const struct option_result *failed)
{
    const char *name = failed->word + strspn(failed->word, "-");
    size_t length = (size_t)(strchrnul(name, '=') - name);

    for (; failed->is_unknown && table && table->names; table++) {
        for (const char *at = table->names, *end; *at; at = *end ? end + 1 : end) {
            end = strchrnul(at, ' ');
            if ((size_t)(end - at) == length && strncmp(at, name, length) == 0)
                return table->advice;
        }
    }
    return NULL;
}
