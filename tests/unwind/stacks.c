/* The stacks of a recording as raw addresses, and the same samples through the agent's filter. */
#include <inttypes.h>
#include <stdio.h>

#include "host/input/input.h"
#include "host/unwind/core/unwind_cpu.h"
#include "shared/stream/lean.h"
#include "tests/unwind/probe.h"

/* A second machine, which sees only lean samples. */
struct mirror {
    const struct recording *recording;
    struct machine *machine;
    struct unwinder *unwinder;
    struct lean_filter filter;
    VEC(struct stack_word) words;
    struct unwound_stack stack;
};

static void take_record(void *context, const struct record *record)
{
    struct mirror *mirror = context;

    if (record->type == PERF_RECORD_SAMPLE)
        return;
    machine_catch_up(mirror->machine);
    machine_apply(mirror->machine, record);
    if ((record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) &&
        record->mmap.executable && record->pid != -1)
        lean_add_code(&mirror->filter, record->mmap.start, record->mmap.length);
}

static void make_lean(struct mirror *mirror, const struct record *record, struct lean_stack *lean)
{
    const struct sample_fields *sample = &record->sample;
    const struct recording *recording = mirror->recording;
    struct lean_view view = {.filter = &mirror->filter,
                             .code = &(struct process_code){0},
                             .stack = {sample->stack, sample->stack_size},
                             .word_size = sample->registers_abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8,
                             .big_endian = recording->big_endian};
    const struct unwind_cpu *cpu = unwind_cpu_find(recording->cpu, view.word_size);
    const uint8_t *next = sample->registers;
    uint64_t value;

    mirror->filter.cpu =
        (struct lean_cpu){cpu->perf_pc, .is_arm = recording->cpu->records_mode_bit};
    *lean = (struct lean_stack){.abi = sample->registers_abi, .size = sample->stack_size};
    for (unsigned number = 0; number < USER_REGISTERS_MAX; number++) {
        if (!(record->event->attr.sample_regs_user & BIT(number)))
            continue;
        lean->registers[number] = bytes_u64(next, view.big_endian);
        next += sizeof value;
        if (cpu->from_perf(number) == cpu->sp)
            view.sp = lean->registers[number];
    }
    for (unsigned number = 0; number < USER_REGISTERS_MAX; number++)
        if (lean_keeps_register(&view, number, lean->registers[number]))
            lean->known |= BIT(number);
    mirror->words.count = 0;
    for (uint32_t at = 0; lean_next_word(&view, &at, &value); at++)
        vec_push(&mirror->words, (struct stack_word){at * view.word_size, value});
    lean->words = mirror->words.items;
    lean->word_count = mirror->words.count;
}

static void print_stack(const char *kind, const struct unwound_stack *stack)
{
    printf("%s %s", kind,
           stack->end == STACK_WHOLE           ? "whole"
           : stack->end == STACK_COPY_HAS_HOLE ? "hole"
                                               : "cut");
    for (size_t i = 0; i < stack->count; i++)
        printf(" %" PRIx64, stack->frames[i].ip);
    putchar('\n');
}

static void take_sample(void *context, const struct resolved_sample *sample)
{
    struct mirror *mirror = context;
    struct record copy = *sample->record;
    struct lean_stack lean;

    if (!sample->user || !sample->user->count)
        return;
    print_stack("recorded", sample->user);
    if (!copy.sample.registers || !copy.sample.stack)
        return;
    make_lean(mirror, &copy, &lean);
    mirror->stack.fpu_trap = sample->user->fpu_trap;
    copy.sample = (struct sample_fields){.ip = copy.sample.ip, .lean = &lean};
    unwind_sample(mirror->unwinder, machine_thread(mirror->machine, copy.pid, copy.tid)->space,
                  &copy, &mirror->stack);
    print_stack("lean", &mirror->stack);
}

int probe_stacks(const char *recording, const char *symfs)
{
    static struct mirror mirror;
    struct pipeline_options options = {.symbols.symfs = {{symfs}, 1}};
    struct error error;
    struct input *input = input_open(recording, &options, &error);
    struct resolver *resolver = input ? resolver_create(&options.symbols, &error) : NULL;
    bool done = false;

    if (resolver) {
        mirror.recording = input->recording;
        mirror.machine = machine_create(input->recording, resolver);
        mirror.unwinder = unwinder_create(input->recording);
        done = input_run(input, &(struct pipeline_sink){take_record, take_sample, &mirror, NULL},
                         &error);
        unwinder_destroy(mirror.unwinder);
        machine_destroy(mirror.machine);
        resolver_destroy(resolver);
        input_close(input);
    }
    if (!done)
        notice("%s", error.text);
    return !done;
}
