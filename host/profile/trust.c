#include "host/profile/trust.h"

#include <math.h>

#include "host/base/memory.h"
#include "host/profile/histogram.h"
#include "host/profile/missing_files.h"
#include "host/profile/stack_advice.h"

enum { FINDINGS_SHOWN = 5 };

/* Less than this share of the samples isn't worth a line of its own. */
static const double share_min = 0.005;

/* The samples that share a fault. All are counted by weight. */
struct finding {
    struct object *object; /* NULL outside any mapping. */
    enum stack_end end;
    const struct event *event; /* Of a stack that stopped: the first sample's. */
    bool kernel;
    const struct cpu *mode_bit_cpu; /* Of a sampled function with the mode bit, or NULL. */
    double samples;
};

struct findings {
    struct table table;
    VEC(struct finding *) list;
    double samples; /* In all of them. */
    double out_of;  /* The samples that could have had the fault. */
};

struct stack_findings {
    struct findings unresolved, stopped, flat;
    bool has_chains; /* The kernel walked them, so they may stop early without a sign. */
};

static double percent(double part, double whole)
{
    return whole > 0 ? 100 * part / whole : 0;
}

static struct finding *intern_finding(struct findings *findings, const struct frame *frame,
                                      enum stack_end end)
{
    uint64_t object = frame->object ? (uint64_t)frame->object->id + 2 : frame->kernel;
    uint64_t key = object * STACK_ENDS + end;
    struct finding *finding = table_get(&findings->table, key);

    if (!finding) {
        finding = memory_alloc(1, sizeof *finding);
        *finding = (struct finding){.object = frame->object, .end = end, .kernel = frame->kernel};
        table_add(&findings->table, key, finding);
        vec_push(&findings->list, finding);
    }
    return finding;
}

static void add_samples(struct findings *findings, struct finding *finding, double samples)
{
    finding->samples += samples;
    findings->samples += samples;
}

/* As opposed to copies of the stack, which we unwind. */
static bool has_user_chains(const struct event *event)
{
    const struct perf_event_attr *attr = &event->attr;

    return (attr->sample_type & PERF_SAMPLE_CALLCHAIN) && !attr->exclude_callchain_user &&
           !(attr->sample_type & PERF_SAMPLE_STACK_USER) && !event->lean;
}

/* A chain that the kernel walked is flat if it names no caller of the user's code. */
static void check_chain(struct findings *flat, const struct profile_row *row, double samples)
{
    const struct stack *stack = row->stack;
    bool has_caller = false;

    if (stack->leaf->kernel || !stack->leaf->object)
        return;
    for (unsigned i = 1; i < stack->depth && !has_caller; i++)
        has_caller = stack->frames[i]->is_return && stack->frames[i]->object;

    struct finding *finding = intern_finding(flat, stack->leaf, STACK_NOT_UNWOUND);

    flat->out_of += samples;
    if (!has_caller) {
        add_samples(flat, finding, samples);
        if (stack->leaf->symbol && stack->leaf->symbol->mode_bit)
            finding->mode_bit_cpu = object_cpu(stack->leaf->symbol->object);
    }
}

/* The row's share of its event's weight, counted in that event's samples so that events can mix. */
static double weighted_samples(const struct profile *profile, const struct profile_row *row)
{
    const struct weight *total = &profile->totals.items[row->event->index];

    if (!total->period)
        return (double)row->weight.samples;
    return (double)row->weight.period / (double)total->period * (double)total->samples;
}

static void check_row(struct stack_findings *found, const struct profile *profile,
                      const struct profile_row *row)
{
    const struct stack *stack = row->stack;
    double samples = weighted_samples(profile, row);

    found->unresolved.out_of += samples;
    if (!stack->leaf->symbol || stack->leaf->symbol->unnamed)
        add_samples(&found->unresolved, intern_finding(&found->unresolved, stack->leaf, 0),
                    samples);
    found->has_chains |= has_user_chains(row->event);
    if (stack->end != STACK_NOT_UNWOUND || has_user_chains(row->event))
        found->stopped.out_of += samples;
    if (has_user_chains(row->event) && stack->end != STACK_CUT_BEFORE_EXPORT)
        check_chain(&found->flat, row, samples);
    if (call_stack_is_incomplete(stack)) {
        struct finding *finding =
            intern_finding(&found->stopped, stack->frames[stack->depth - 1], stack->end);

        finding->event = finding->event ? finding->event : row->event;
        add_samples(&found->stopped, finding, samples);
    }
}

static const char *name_of(const struct finding *finding)
{
    return finding->object ? finding->object->name : "[unknown]";
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = *(const struct finding *const *)left;
    const struct finding *b = *(const struct finding *const *)right;

    if (a->samples != b->samples)
        return a->samples > b->samples ? -1 : 1;
    return a->object != b->object ? strcmp(name_of(a), name_of(b)) : (int)a->end - (int)b->end;
}

typedef void explain_fn(const struct recording *recording, const struct finding *finding,
                        struct buffer *lines);

/* A line for each of the worst findings, and one for the rest. */
static void list_findings(const struct profile *profile, struct findings *findings,
                          explain_fn *explain, struct buffer *lines)
{
    double rest = findings->samples;

    vec_sort(&findings->list, compare_findings);
    for (size_t i = 0; i < findings->list.count; i++) {
        const struct finding *finding = findings->list.items[i];
        bool matters = finding->samples >= share_min * findings->out_of;

        if (i >= FINDINGS_SHOWN && !matters) {
            buffer_printf(lines, "  %6.2f%%  elsewhere\n", percent(rest, findings->out_of));
            return;
        }
        buffer_printf(lines, "  %6.2f%%  %s: ", percent(finding->samples, findings->out_of),
                      name_of(finding));
        explain(profile->recording, finding, lines);
        buffer_add_text(lines, "\n");
        rest -= finding->samples;
    }
}

static const char *why_unresolved(const struct finding *finding)
{
    if (!finding->object)
        return finding->kernel
                   ? "no kernel mapping holds the address; give --kallsyms or --vmlinux"
                   : "no recorded mapping holds the address; mapping records were lost, "
                     "or the process was ending";

    const char *problem = object_problem(finding->object);

    if (problem)
        return problem;
    if (finding->object->kind == OBJECT_ANONYMOUS)
        return "its perf map has no line for the address, or several and no time that tells which "
               "held; if the map grew later, copy the map again once the program has ended";
    if (finding->object->kind != OBJECT_FILE)
        return "no symbol covers the address";
    return "no symbol covers the address; if the file has lost its local symbols, put a root with "
           "an unstripped copy first in --symfs";
}

static void explain_unresolved(const struct recording *recording, const struct finding *finding,
                               struct buffer *lines)
{
    (void)recording;
    buffer_add_text(lines, why_unresolved(finding));
}

static void explain_stopped(const struct recording *recording, const struct finding *finding,
                            struct buffer *lines)
{
    stack_advice_stopped(recording, finding->event, finding->end, finding->object, lines);
}

static void describe_stopped(const struct profile *profile, struct stack_findings *found,
                             struct buffer *lines)
{
    struct findings *stopped = &found->stopped;

    if (found->has_chains)
        buffer_printf(lines, "Stacks: %.2f%% are known to stop early, at %s\n",
                      percent(stopped->samples, stopped->out_of), CALL_INCOMPLETE_NAME);
    else
        buffer_printf(lines, "Stacks: %.2f%% are whole; the others stop early, at %s\n",
                      fmax(100 - percent(stopped->samples, stopped->out_of), 0),
                      CALL_INCOMPLETE_NAME);
    list_findings(profile, stopped, explain_stopped, lines);
}

static void describe_flat_chains(const struct profile *profile, struct findings *flat,
                                 struct buffer *lines)
{
    if (!flat->list.count || flat->samples * 4 <= flat->out_of)
        return;
    vec_sort(&flat->list, compare_findings);
    buffer_printf(
        lines, "Call chains are flat: %.2f%% of user samples have no caller, most in %s, because ",
        percent(flat->samples, flat->out_of), name_of(flat->list.items[0]));
    stack_advice_flat(profile->recording, flat->list.items[0]->mode_bit_cpu, lines);
    buffer_add_text(lines, "\n");
}

static void findings_deinit(struct findings *findings)
{
    vec_each(finding, &findings->list)
        free(*finding);
    vec_deinit(&findings->list);
    table_deinit(&findings->table);
}

struct stack_tally trust_stacks(const struct profile *profile)
{
    struct stack_tally tally = {0};

    vec_each(row, &profile->rows) {
        if (row->event->traits.repeats || row->stack->end == STACK_NOT_UNWOUND ||
            has_user_chains(row->event))
            continue;
        tally.unwound += row->weight.samples;
        tally.whole += row->stack->end == STACK_WHOLE ? row->weight.samples : 0;
    }
    return tally;
}

void trust_describe(const struct profile *profile, struct buffer *lines)
{
    struct stack_findings found = {0};

    /* Samples that repeat others count only if there are no others. */
    for (size_t i = 0; i < profile->rows.count; i++) {
        const struct profile_row *row = profile_row_at(profile, NULL, i, profile->rows.count);

        if (!row->event->traits.repeats)
            check_row(&found, profile, row);
    }
    if (found.unresolved.out_of == 0)
        vec_each(row, &profile->rows)
            check_row(&found, profile, row);
    trust_describe_losses(profile, lines);
    trust_describe_unchecked(profile, lines);
    if (found.unresolved.list.count) {
        buffer_printf(lines, "Unresolved: %.2f%% of samples have no symbol name\n",
                      percent(found.unresolved.samples, found.unresolved.out_of));
        list_findings(profile, &found.unresolved, explain_unresolved, lines);
    }
    missing_files_describe(profile, lines);
    if (found.stopped.list.count)
        describe_stopped(profile, &found, lines);
    if (!profile->provenance || profile->provenance->keeps_callers)
        describe_flat_chains(profile, &found.flat, lines);
    findings_deinit(&found.unresolved);
    findings_deinit(&found.stopped);
    findings_deinit(&found.flat);
}
