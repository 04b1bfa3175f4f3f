#include "host/cli/left_out_options.h"

#include <string.h>

#include "host/base/memory.h"

static const char no_branches[] = "branch stacks aren't read; for callers, record with -g";
static const char no_traces[] = "turn the trace into samples with 'perf inject --itrace'";
static const char no_guests[] = "record inside the guest";

/* clang-format off */
static const struct left_out of_report[] = {
    {"b branch-stack branch-history total-cycles stitch-lbr", no_branches},
    {"itrace", no_traces},
    {"gtk", "use 'phost export -o FILE.html'"},
    {"p parent x exclude-other ignore-callees", "use -g callee, or zoom in the browser"},
    {"pretty", "use -T, or --json"},
    {"mmaps tasks", "use 'phost script --show-task-events --show-mmap-events'"},
    {"time-quantum switch-on switch-off show-on-off-events", "choose an interval with --time"},
    {"samples raw-trace ns full-source-path", "use 'phost script'"},
    {"socket-filter", "name its CPUs with -C"},
    {"percent-type", "use 'phost annotate'"},
    {"show-ref-call-graph", "use --group"},
    {"demangle-kernel", "use --demangle"},
    {"ignore-vmlinux", "use --kallsyms"},
    {"addr2line", "phost reads DWARF by itself"},
    {0},
};

static const struct left_out of_script[] = {
    {"s script g gen-script l list dlfilter dlarg list-dlfilters", "pipe 'phost script -F FIELDS' into your program"},
    {"itrace insn-trace call-trace call-ret-trace xed max-blocks graph-function", no_traces},
    {"stitch-lbr", no_branches},
    {"a all-cpus", "give it to 'phost record'"},
    {"per-event-dump", "choose an event with --event"},
    {"switch-on switch-off show-on-off-events", "choose an interval with --time"},
    {"addr-range stop-bt", "use --symbols or --max-stack"},
    {"show-round-events show-namespace-events show-cgroup-events show-bpf-events show-text-poke-events dump-unsorted-raw-trace", "use -D"},
    {"show-kernel-path", "use -v"},
    {"demangle-kernel", "use --demangle"},
    {"guestmount guestvmlinux guestkallsyms guestmodules guest-code", no_guests},
    {0},
};

static const struct left_out of_annotate[] = {
    {"D dump-raw-trace", "use 'phost report -D'"},
    {"itrace", no_traces},
    {"ignore-vmlinux", "use --kallsyms"},
    {"demangle-kernel", "use --demangle"},
    {"data-type type-stat insn-stat", "record with -d, and use 'phost report --sort symbol_daddr'"},
    {"addr2line", "phost reads DWARF by itself"},
    {0},
};

static const struct left_out of_diff[] = {
    {"p period F formula", "use --json"},
    {"compute o order s sort b baseline-only percentage", "use --by and --percent-limit, or --json"},
    {"D dump-raw-trace", "use 'phost report -D'"},
    {"cycles-hist stream", no_branches},
    {0},
};

static const struct left_out of_top[] = {
    {"b branch-any j branch-filter branch-history stitch-lbr", no_branches},
    {"u uid G cgroup all-cgroups namespaces", "use -p or -a"},
    {"hierarchy fields", "record, and use 'phost report'"},
    {"sym-annotate", "press a on the function"},
    {0},
};

static const struct left_out of_archive[] = {
    {"all unpack", "an archive holds the recording, and every command reads it with -i"},
    {0},
};

static const struct left_out of_buildid_list[] = {
    {"m kernel-maps", "use 'phost script --show-mmap-events'"},
    {0},
};

static const struct left_out commands[] = {
    {"mem", "use 'phost record -d -W' and 'phost report --mem-mode'"},
    {"buildid-cache", "use --symfs or --buildid-dir, or 'phost archive'"},
    {"inject data", "use 'phost export'"},
    {"trace ftrace", "record tracepoints with -e, and use 'phost script'"},
    {"probe", "add the probe through tracefs, and record it with -e"},
    {"kvm", no_guests},
    {"test", "use 'ptarget doctor'"},
    {"config", "phost has no settings but its options"},
    {0},
};
/* clang-format on */

static const struct {
    const char *command;
    const struct left_out *options;
} tables[] = {
    {"record", record_left_out},
    {"stat", stat_left_out},
    {"report", of_report},
    {"script", of_script},
    {"annotate", of_annotate},
    {"diff", of_diff},
    {"top", of_top},
    {"archive", of_archive},
    {"buildid-list", of_buildid_list},
};

const char *left_out_option_advice(const char *command, const struct option_result *failed)
{
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (strcmp(tables[i].command, command) == 0)
            return left_out_advice(tables[i].options, failed);
    return NULL;
}

const char *left_out_command_advice(const char *command)
{
    return left_out_advice(commands, &(struct option_result){.word = command, .is_unknown = true});
}
