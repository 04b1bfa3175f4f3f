#include "tests/fuzz/walks.h"

#include <assert.h>
#include <elf.h>

#include "host/unwind/core/unwind_cpu.h"
#include "host/unwind/unwind.h"

enum { PID = 7, BASE = 0x10000000, STACK = 0x70000000, WORDS = 64, STARTS = 12 };

struct scene {
    const struct image *image;
    struct object *object;
    const struct address_space *space;
    struct unwinder *unwinder;
    uint64_t chance;
};

/* An address in the segment, or in the stack. */
static uint64_t any_pointer(struct scene *scene, const struct image_segment *segment)
{
    uint64_t chance = scene->chance = hash_mix(scene->chance, 1) + 1;

    if (chance % 4 == 0)
        return STACK + chance / 4 % WORDS * scene->image->word_size;
    return BASE + segment->offset + chance / 4 % segment->range.size;
}

static void walk_from(struct scene *scene, const struct image_segment *segment, uint64_t offset)
{
    static struct unwound_stack stack;
    const struct unwind_cpu *cpu = unwind_cpu_find(scene->image->cpu, scene->image->word_size);
    unsigned word_size = scene->image->word_size;
    struct stack_word words[WORDS];
    struct lean_stack lean = {
        .abi = word_size == 4 ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64,
        .known = BIT_RANGE(0, 36),
        .size = WORDS * word_size,
        .words = words,
        .word_count = WORDS,
    };
    bool mode = cpu->samples_mode_bit && scene->chance % 2;
    struct record sample = {
        .sample = {.ip = BASE + segment->offset + offset + mode, .lean = &lean}};

    for (unsigned i = 0; i <= 36; i++)
        lean.registers[i] = i == cpu->perf_pc              ? sample.sample.ip
                            : cpu->from_perf(i) == cpu->sp ? STACK
                                                           : any_pointer(scene, segment);
    for (unsigned i = 0; i < WORDS; i++)
        words[i] =
            (struct stack_word){.offset = i * word_size, .value = any_pointer(scene, segment)};
    unwind_sample(scene->unwinder, scene->space, &sample, &stack);
    assert(stack.count <= UNWIND_DEPTH_MAX && stack.end < STACK_ENDS);

    uint64_t address = segment->range.address + offset;
    const struct symbol *function =
        unwind_find_function(scene->unwinder, scene->object, address, false);

    assert(!function || function->size);
}

static void walk_segments(struct scene *scene)
{
    for (size_t i = 0; i < scene->image->segment_count && i < 8; i++) {
        const struct image_segment *segment = &scene->image->segments[i];
        uint64_t step = segment->range.size / STARTS / 2 * 2 + 2;

        if (segment->type == PT_LOAD && segment->flags & PF_X)
            for (uint64_t offset = 0; offset < segment->range.size; offset += step)
                walk_from(scene, segment, offset);
    }
}

/* The image comes in as the vDSO, which is the one file that the resolver takes from memory. */
void walk_image(const uint8_t *bytes, size_t size)
{
    const struct resolver_options options = {.symfs = {.items = {"tests/fuzz"}, .count = 1},
                                             .buildid_dir = "tests/fuzz"};
    const struct record mapping = {
        .type = PERF_RECORD_MMAP,
        .misc = PERF_RECORD_MISC_USER,
        .pid = PID,
        .tid = PID,
        .mmap = {.start = BASE, .length = size, .executable = true, .path = "[vdso]"}};
    struct error error;
    struct resolver *resolver = resolver_create(&options, &error);
    struct recording recording;

    assert(resolver);
    recording_init(&recording);
    buffer_add(&recording.vdso, bytes, size);

    struct machine *machine = machine_create(&recording, resolver);

    machine_apply(machine, &mapping);

    struct scene scene = {.space = machine_thread(machine, PID, PID)->space};
    const struct mapping *mapped = address_space_find(scene.space, BASE);

    scene.object = mapped ? mapped->object : NULL;
    scene.image = mapped ? object_image(mapped->object) : NULL;
    if (scene.image && unwind_cpu_find(scene.image->cpu, scene.image->word_size)) {
        recording.cpu = scene.image->cpu;
        recording.big_endian = scene.image->big_endian;
        scene.unwinder = unwinder_create(&recording);
        walk_segments(&scene);
        unwinder_destroy(scene.unwinder);
    }
    machine_destroy(machine);
    resolver_destroy(resolver);
    recording_deinit(&recording);
}
