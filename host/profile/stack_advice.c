#include "host/profile/stack_advice.h"

#include "host/base/release.h"
#include "host/symbols/go_table.h"

static const char *const fixed_texts[STACK_ENDS] = {
    [STACK_COPY_HAS_HOLE] =
        "the kernel's copy ended at a stack page that isn't in memory, as in a large unused array; "
        "ptarget reads there if it may trace the process, which mends later samples, and filling "
        "the array in the program mends all",
    [STACK_BEYOND_ANY_COPY] = "the stack is deeper than the most that the kernel copies, 64 KiB; "
                              "move large arrays off the stack, or recurse less deeply",
    [STACK_SIGNAL_STACK] = "a signal handler ran on a stack of its own, and the kernel copies only "
                           "that; install it without SA_ONSTACK to see the interrupted callers",
    [STACK_GO_SWITCH] = "Go's runtime ran this on the thread's system stack or signal stack, and "
                        "the kernel copies only that, so the goroutine's callers are missing",
    [STACK_NO_MAPPING] = "the address is in no recorded mapping",
    [STACK_NO_RULE] = "no table covers the code, and it could not be followed; build it with -g, "
                      "and assembly with .cfi directives, and give --symfs the unstripped file",
    [STACK_BAD_RETURN] = "the return address did not check out; build the file with -g, and "
                         "assembly with .cfi directives, and give --symfs the unstripped file",
    [STACK_BAD_TABLE] = "its unwind table led to no code; where assembly moves the stack pointer, "
                        "have it say so with .cfi directives",
    [STACK_BACKUP_COPY] = "a ring was full, and the samples that stand in copy only 1 KiB; record "
                          "with -r and a priority above the workload's",
    [STACK_LACKS_REGISTERS] = "the thread was already blocked, and /proc shows only two of its "
                              "registers; start recording before it blocks",
    [STACK_TOO_DEEP] = "it has more than 1024 frames",
    [STACK_CUT_BEFORE_EXPORT] = "it stopped here in the recording that this file was exported "
                                "from; a report on that one says why",
};

static void explain_no_file(const struct recording *recording, struct object *object,
                            struct buffer *text)
{
    if (object->kind == OBJECT_ANONYMOUS && recording->cpu->advice.no_jit_frames)
        buffer_add_text(text, recording->cpu->advice.no_jit_frames);
    else if (object->kind == OBJECT_ANONYMOUS)
        buffer_add_text(text, "code made at run time is crossed by frame pointers, or as a stub in "
                              "a perf map; have the JIT compiler keep them, or write a map");
    else if (object->kind == OBJECT_VDSO)
        buffer_add_text(text, "the recording doesn't hold this program's vDSO; record with the "
                              "ptarget for the program's own CPU, 32-bit or 64-bit");
    else if (*object->path == '[')
        buffer_add_text(text, "the kernel provides this code, and no file holds it");
    else if (object_image(object) || !object_problem(object))
        buffer_add_text(text, "its file is for another CPU than the process; point --symfs at the "
                              "image that the board runs");
    else
        buffer_printf(text, "there is no file to read the code from: %s", object_problem(object));
}

static void explain_chain_limit(const struct recording *recording, const struct event *event,
                                struct buffer *text)
{
    buffer_add_text(text, "the kernel cut the chain at its limit");
    if (release_is_before(recording->os_release, 4, 7))
        buffer_add_text(text, ", which is fixed before Linux 4.7");
    else if (event->attr.sample_max_stack < UNWIND_DEPTH_MAX)
        buffer_printf(text,
                      "; on the board, run sysctl kernel.perf_event_max_stack=%d, and record "
                      "again with no limit of perf's own",
                      UNWIND_DEPTH_MAX);
}

/* For the reasons that only some CPUs have. A recording that was cut may not name its CPU. */
static const char *cpu_reason(const struct recording *recording, enum stack_end end,
                              struct object *object)
{
    const struct cpu *cpu =
        recording->cpu == &cpu_unknown && object ? object_cpu(object) : recording->cpu;
    const char *reason =
        end == STACK_NEEDS_TABLES ? cpu->advice.needs_tables : cpu->advice.no_frame_pointer;

    return reason ? reason : fixed_texts[STACK_NO_RULE];
}

static bool has_return_probes(const struct recording *recording)
{
    vec_each(event, &recording->events)
        if ((*event)->attr.type == PERF_TYPE_TRACEPOINT && strstr((*event)->name, "__return"))
            return true;
    return false;
}

void stack_advice_stopped(const struct recording *recording, const struct event *event,
                          enum stack_end end, struct object *object, struct buffer *text)
{
    bool lacks_caller = end == STACK_BAD_RETURN || end == STACK_BAD_TABLE;

    if (end == STACK_COPY_TOO_SHORT)
        buffer_printf(text, "the stack is deeper than its copy; record with --call-graph %s,65528",
                      event->lean ? "lean" : "dwarf");
    else if (end == STACK_CHAIN_LIMIT)
        explain_chain_limit(recording, event, text);
    else if (end == STACK_SIGNAL_STACK && object && object_go_table(object))
        buffer_add_text(text, fixed_texts[STACK_GO_SWITCH]); /* Go insists on SA_ONSTACK. */
    else if (end == STACK_NO_FILE && object)
        explain_no_file(recording, object, text);
    else if (end == STACK_NO_FILE)
        buffer_add_text(text, fixed_texts[STACK_NO_MAPPING]);
    else if (end == STACK_NEEDS_TABLES || end == STACK_NO_FRAME_POINTER)
        buffer_add_text(text, cpu_reason(recording, end, object));
    else if (lacks_caller && has_return_probes(recording))
        buffer_add_text(text, "the caller is in no known code, as happens within a probed call, "
                              "whose return address is replaced; its calls: event has the callers");
    else if (lacks_caller && recording->losses.mapping_gaps)
        buffer_add_text(text, "the caller is in no known code, and mapping records were lost");
    else
        buffer_add_text(text, fixed_texts[end]);
}

static const char *why_flat(const struct cpu *cpu, const struct cpu *mode_bit_cpu)
{
    if (cpu->advice.no_kernel_walk)
        return cpu->advice.no_kernel_walk;
    if (mode_bit_cpu && mode_bit_cpu->advice.mode_bit_frames)
        return mode_bit_cpu->advice.mode_bit_frames;
    if (cpu->advice.unwalkable_frames)
        return cpu->advice.unwalkable_frames;
    return "the code was built without frame pointers";
}

void stack_advice_flat(const struct recording *recording, const struct cpu *mode_bit_cpu,
                       struct buffer *text)
{
    const struct cpu *cpu = recording->cpu;
    unsigned major = cpu->stack_copies_since.major, minor = cpu->stack_copies_since.minor;
    const char *flags = (mode_bit_cpu ? mode_bit_cpu : cpu)->advice.frame_flags;

    buffer_printf(text, "%s; ", why_flat(cpu, mode_bit_cpu));
    if (!release_is_before(recording->os_release, major, minor))
        buffer_add_text(text, "record with --call-graph lean or dwarf instead of fp");
    else if (!release_is_before(recording->os_release, 3, 4))
        buffer_add_text(text, "record with ptarget's -g, which uses ptrace on this kernel");
    else if (cpu->advice.no_kernel_walk)
        buffer_add_text(text, "user stacks need Linux 3.4 there");
    else if (flags)
        buffer_printf(text, "build it with %s -fno-omit-frame-pointer", flags);
    else
        buffer_add_text(text, "build it with -fno-omit-frame-pointer");
}
