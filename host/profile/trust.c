#include "host/profile/trust.h"

#include "host/base/memory.h"
#include "host/profile/histogram.h"

enum { FINDINGS_SHOWN = 5 };

/* Less than this share of the samples isn't worth a line of its own. */
static const double least_share = 0.005;

/* The samples that share a fault. */
struct finding {
    struct object *object; /* NULL outside any mapping. */
    enum stack_end end;
    bool kernel;
    bool thumb;
    uint64_t samples;
};

struct findings {
    struct table table;
    VEC(struct finding *) list;
    uint64_t samples; /* In all of them. */
    uint64_t out_of;  /* The samples that could have had the fault. */
};

struct survey {
    struct findings unresolved, stopped, flat;
};

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static struct finding *find(struct findings *findings, const struct frame *frame,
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

static void blame(struct findings *findings, struct finding *finding, uint64_t samples)
{
    finding->samples += samples;
    findings->samples += samples;
}

/* A chain that the kernel walked is flat if it names no caller of the user's code. */
static void survey_chain(struct findings *flat, const struct profile_row *row)
{
    const struct stack *stack = row->stack;
    bool has_caller = false;

    if (stack->leaf->kernel || !stack->leaf->object)
        return;
    for (unsigned i = 1; i < stack->depth && !has_caller; i++)
        has_caller = stack->frames[i]->is_return && stack->frames[i]->object;

    struct finding *finding = find(flat, stack->leaf, STACK_NOT_UNWOUND);

    flat->out_of += row->weight.samples;
    if (!has_caller) {
        blame(flat, finding, row->weight.samples);
        finding->thumb |= stack->leaf->symbol && stack->leaf->symbol->thumb;
    }
}

static void survey_row(struct survey *survey, const struct profile_row *row)
{
    const struct stack *stack = row->stack;
    const struct perf_event_attr *attr = &row->event->attr;
    uint64_t samples = row->weight.samples;

    survey->unresolved.out_of += samples;
    if (!stack->leaf->symbol || stack->leaf->symbol->unnamed)
        blame(&survey->unresolved, find(&survey->unresolved, stack->leaf, 0), samples);
    if (stack->end != STACK_NOT_UNWOUND)
        survey->stopped.out_of += samples;
    else if ((attr->sample_type & PERF_SAMPLE_CALLCHAIN) && !attr->exclude_callchain_user)
        survey_chain(&survey->flat, row);
    if (call_stack_is_incomplete(stack))
        blame(&survey->stopped, find(&survey->stopped, stack->frames[stack->depth - 1], stack->end),
              samples);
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

/* A line for each of the worst findings, and one for the rest. */
static void list_findings(struct findings *findings, const char *(*reason)(const struct finding *),
                          struct buffer *lines)
{
    uint64_t rest = findings->samples;

    vec_sort(&findings->list, compare_findings);
    for (size_t i = 0; i < findings->list.count && rest; i++) {
        const struct finding *finding = findings->list.items[i];
        bool matters = (double)finding->samples >= least_share * (double)findings->out_of;

        if (i >= FINDINGS_SHOWN && !matters) {
            buffer_printf(lines, "  %6.2f%%  elsewhere\n", percent(rest, findings->out_of));
            return;
        }
        buffer_printf(lines, "  %6.2f%%  %s: %s\n", percent(finding->samples, findings->out_of),
                      name_of(finding), reason(finding));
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

    return problem ? problem : "no symbol covers the address; give its debug file with --symfs";
}

static const char *why_stopped(const struct finding *finding)
{
    return stack_end_text(finding->end);
}

static const char *why_flat(enum cpu_kind cpu, const struct finding *worst)
{
    if (cpu == CPU_MIPS)
        return "the MIPS kernel can't walk user stacks";
    if (cpu == CPU_ARM && worst->thumb)
        return "Thumb code has no frames that the kernel can walk";
    if (cpu == CPU_ARM)
        return "the ARM kernel follows only APCS frames, not GCC's ARM frames or Thumb code";
    return "the code was built without frame pointers";
}

static void describe_flat_chains(const struct profile *profile, struct findings *flat,
                                 struct buffer *lines)
{
    if (flat->samples * 4 <= flat->out_of)
        return;
    vec_sort(&flat->list, compare_findings);
    buffer_printf(
        lines,
        "Call chains are flat: %.2f%% of user samples have no caller, most in %s, because "
        "%s; record with --call-graph lean or dwarf instead of fp\n",
        percent(flat->samples, flat->out_of), name_of(flat->list.items[0]),
        why_flat(profile->recording->cpu, flat->list.items[0]));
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
        if (row->event->derived || row->stack->end == STACK_NOT_UNWOUND)
            continue;
        tally.unwound += row->weight.samples;
        tally.whole += row->stack->end == STACK_WHOLE ? row->weight.samples : 0;
    }
    return tally;
}

void trust_describe(const struct profile *profile, struct buffer *lines)
{
    struct survey survey = {0};

    /* Derived events repeat the recorded samples, so they count only where they stand alone. */
    for (size_t i = 0; i < profile->rows.count; i++) {
        const struct profile_row *row = profile_row_at(profile, NULL, i, profile->rows.count);

        if (!row->event->derived)
            survey_row(&survey, row);
    }
    if (!survey.unresolved.out_of)
        vec_each(row, &profile->rows)
            survey_row(&survey, row);
    trust_describe_losses(profile, lines);
    if (survey.unresolved.samples) {
        buffer_printf(lines, "Unresolved: %.2f%% of samples have no symbol name\n",
                      percent(survey.unresolved.samples, survey.unresolved.out_of));
        list_findings(&survey.unresolved, why_unresolved, lines);
    }
    if (survey.stopped.samples) {
        buffer_printf(lines, "Stacks: %.2f%% are whole; the others stop early, at %s\n",
                      100 - percent(survey.stopped.samples, survey.stopped.out_of),
                      CALL_INCOMPLETE_NAME);
        list_findings(&survey.stopped, why_stopped, lines);
    }
    if (!profile->pipeline || pipeline_keeps_callers(profile->pipeline))
        describe_flat_chains(profile, &survey.flat, lines);
    findings_deinit(&survey.unresolved);
    findings_deinit(&survey.stopped);
    findings_deinit(&survey.flat);
}
