#include "host/profile/heap_limits.h"

#include <inttypes.h>
#include <sys/param.h>

enum { OMISSIONS_SHOWN = 5 }; /* For each reason. */

#define PAGE_FAULTS "record -e page-faults -c 1 -g"

static const struct {
    const char *name, *text;
} reasons[UNCOVERED_REASONS] = {
    [UNCOVERED_PROGRAM] =
        {"library", "programs that didn't load the library, and their children. They are "
                    "static, setuid or of another word size, or were started as another "
                    "user, in a chroot or a sandbox, or with a new environment; start ptarget "
                    "there, right before a dynamic build, or " PAGE_FAULTS},
    [UNCOVERED_SHELL] = {"shell",
                         "commands run by system() or popen(), whose shell didn't load the "
                         "library; record such a command by itself, or " PAGE_FAULTS},
    [UNCOVERED_MALLOC] = {"malloc",
                          "the blocks of an allocator in the executable, except what it gets from "
                          "the C library; link with a shared allocator, or " PAGE_FAULTS},
    [UNCOVERED_NEW] = {"new", "C++'s new, which the allocator's library serves without malloc(); "
                              "run it on the C library's allocator, or " PAGE_FAULTS},
    [UNCOVERED_SECCOMP] = {"seccomp",
                           "allocations and children after a seccomp filter that might forbid the "
                           "library's calls; run it without the filter, or " PAGE_FAULTS},
    [UNCOVERED_CLONE] = {"clone", "tasks with a pid of their own, as under LinuxThreads; use a "
                                  "kernel with CONFIG_ADVISE_SYSCALLS, or " PAGE_FAULTS},
    [UNCOVERED_INHERITED] = {"inherited", "blocks inherited from a parent that has ended; run the "
                                          "program in the foreground"},
    [UNCOVERED_TOO_MANY] = {"processes", "processes beyond 1,024 at a time, whose samples count as "
                                         "lost in the agent; record a part of the workload"},
    [UNCOVERED_NAMESPACE] = {"namespace",
                             "their children in a new pid namespace; start ptarget there"},
};

const char *heap_limits_reason_name(enum heap_uncovered_reason reason)
{
    return reasons[reason].name;
}

bool heap_limits_include(const struct heap_summary *heap, enum heap_uncovered_reason reason)
{
    vec_each(omission, &heap->not_covered)
        if (omission->reason == reason)
            return true;
    return false;
}

static void describe_reason(const struct heap_summary *heap, enum heap_uncovered_reason reason,
                            struct buffer *lines)
{
    size_t count = 0;

    buffer_printf(lines, "Not covered: %s\n", reasons[reason].text);
    vec_each(omission, &heap->not_covered) {
        if (omission->reason != reason || ++count > OMISSIONS_SHOWN)
            continue;
        buffer_printf(lines, "  %s %d", omission->comm, omission->pid);
        if (omission->processes > 1)
            buffer_printf(lines, " and %" PRIu64 " more", omission->processes - 1);
        buffer_printf(lines, ", from %.3f s\n", (double)omission->since / 1e9);
    }
    if (count > OMISSIONS_SHOWN)
        buffer_printf(lines, "  and %zu more, which --json lists\n", count - OMISSIONS_SHOWN);
}

static uint64_t in_kib(uint64_t bytes)
{
    return (bytes + 1023) / 1024;
}

void heap_limits_describe(const struct heap_summary *heap, struct buffer *lines)
{
    for (enum heap_uncovered_reason reason = 0; reason < UNCOVERED_REASONS; reason++)
        if (heap_limits_include(heap, reason))
            describe_reason(heap, reason, lines);
    if (heap->not_judged.processes)
        buffer_printf(
            lines,
            "Not judged for leaks: %" PRIu64 " process%s with %" PRIu64 " KiB live at "
            "the end, in too short a part of the recording; narrow --time to one's life\n",
            heap->not_judged.processes, heap->not_judged.processes == 1 ? "" : "es",
            in_kib(heap->not_judged.live));
    if (heap->brief)
        buffer_printf(lines,
                      "The peak may be higher: it leaves out brief blocks of %" PRIu64 " KiB in "
                      "all, whose lifetimes the link had no room for; use a faster link, or record "
                      "into a file on the board\n",
                      in_kib(heap->brief));
}

/* RSS also grows as blocks are first touched, but not past the most that was ever live. */
static uint64_t resident_beyond_heap(const struct heap_summary *heap, size_t point)
{
    uint64_t most_live = 0, resident = heap->resident_curve.bytes[point];

    for (size_t earlier = 0; earlier <= point; earlier++)
        most_live = MAX(most_live, heap->whole_curve.bytes[earlier]);
    return resident - MIN(resident, most_live);
}

uint64_t heap_limits_other_growth(const struct heap_summary *heap)
{
    enum { WORTH_TELLING = 1 << 20 };

    if (!heap->point_count || heap->live_time < heap->start)
        return 0;

    size_t end = MIN((heap->live_time - heap->start) / heap->step, heap->point_count - 1);
    uint64_t before = resident_beyond_heap(heap, end / 2), after = resident_beyond_heap(heap, end);

    return after >= before + WORTH_TELLING ? after - before : 0;
}
