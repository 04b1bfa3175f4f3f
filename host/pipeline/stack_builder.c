#include "host/pipeline/stack_builder.h"

#include <sys/param.h>

#include "host/machine/kuser.h"
#include "host/perfdata/chain_rewrite.h"
#include "host/perfdata/sample_arrays.h"
#include "host/profile/kernel_time.h"

void stack_builder_init_mappings(struct stack_builder *builder, struct mapping_cache *mappings,
                                 const struct address_space *space)
{
    static const struct mapping none;

    *mappings = (struct mapping_cache){space, ++builder->last_serial, {&none, &none}};
}

void stack_builder_init(struct stack_builder *builder, const struct recording *recording,
                        struct machine *machine, struct resolver *resolver,
                        const struct stack_builder_options *options)
{
    *builder = (struct stack_builder){.recording = recording,
                                      .machine = machine,
                                      .resolver = resolver,
                                      .options = *options,
                                      .unwinder = unwinder_create(recording)};
    builder->store = stack_store_create(builder->unwinder, options->style);
    stack_builder_init_mappings(builder, &builder->kernel, NULL);
}

void stack_builder_deinit(struct stack_builder *builder)
{
    stack_store_destroy(builder->store);
    unwinder_destroy(builder->unwinder);
    vec_deinit(&builder->frames);
}

static inline void remember_hit(struct mapping_cache *mappings, const struct mapping *mapping)
{
    mappings->hits[1] = mappings->hits[0];
    mappings->hits[0] = mapping;
}

static inline const struct mapping *recorded_kernel_mapping(struct stack_builder *builder,
                                                            uint64_t ip)
{
    const struct mapping *mapping = mapping_cache_find(&builder->kernel, ip);

    if (mapping)
        return mapping;
    mapping = machine_kernel_mapping(builder->machine, ip);
    /* One that spans all addresses stands in for those that no other holds. */
    if (mapping && mapping->placement.length != UINT64_MAX)
        remember_hit(&builder->kernel, mapping);
    return mapping;
}

static inline const struct mapping *kernel_mapping(struct stack_builder *builder, uint64_t ip)
{
    if (ip != KERNEL_TIME_ADDRESS)
        return recorded_kernel_mapping(builder, ip);
    if (!builder->whole_kernel.object)
        builder->whole_kernel = kernel_time_mapping(builder->resolver);
    return &builder->whole_kernel;
}

static inline struct interned_frame *kernel_frame(struct stack_builder *builder, uint64_t ip,
                                                  bool is_return)
{
    return frame_lookup_address(&builder->store->frames, kernel_mapping(builder, ip), ip, true,
                                is_return);
}

/* The kernel's user helpers have a mapping only in processes that ran before the recording. */
static inline const struct mapping *user_mapping(struct stack_builder *builder,
                                                 const struct address_space *space, uint64_t ip)
{
    const struct mapping *mapping = address_space_find(space, ip);

    if (!kuser_holds(builder->recording->cpu->kuser, ip) ||
        (mapping && strcmp(mapping->path, builder->recording->cpu->kuser->path) != 0))
        return mapping;
    if (!builder->kuser.object)
        builder->kuser = kuser_mapping(builder->recording->cpu->kuser, builder->resolver);
    return &builder->kuser;
}

static struct interned_frame *jit_frame(struct stack_builder *builder,
                                        const struct address_space *space,
                                        const struct mapping *mapping, uint64_t ip, bool is_return)
{
    /* A map may give a function's start with its mode bit. */
    uint64_t inside = is_return ? ip - 1 : ip | builder->recording->cpu->has_mode_bit;
    struct jit_entry *entry = address_space_jit_entry(space, mapping, inside, builder->time);

    if (!entry)
        return frame_lookup_address(&builder->store->frames, mapping, ip, false, is_return);
    return frame_store_jit_frame(&builder->store->frames, object_jit_symbol(mapping->object, entry),
                                 ip, is_return);
}

static __attribute__((noinline)) struct interned_frame *
search_user_frame(struct stack_builder *builder, struct mapping_cache *mappings, uint64_t ip,
                  bool is_return)
{
    const struct mapping *mapping = user_mapping(builder, mappings->space, ip);

    if (!mapping)
        return frame_lookup_address(&builder->store->frames, NULL,
                                    is_return && builder->options.merge_unmapped_callers ? 0 : ip,
                                    false, is_return);
    if (mapping->object->kind == OBJECT_ANONYMOUS)
        return jit_frame(builder, mappings->space, mapping, ip, is_return);
    remember_hit(mappings, mapping);
    return frame_lookup_address(&builder->store->frames, mapping, ip, false, is_return);
}

static inline struct interned_frame *user_frame(struct stack_builder *builder,
                                                struct mapping_cache *mappings, uint64_t ip,
                                                bool is_return)
{
    const struct mapping *mapping = mapping_cache_find(mappings, ip);

    return mapping ? frame_lookup_address(&builder->store->frames, mapping, ip, false, is_return)
                   : search_user_frame(builder, mappings, ip, is_return);
}

/* Nothing is known of the code of a guest or a hypervisor. */
static inline struct interned_frame *frame_in_mode(struct stack_builder *builder,
                                                   struct mapping_cache *mappings, unsigned mode,
                                                   uint64_t ip, bool is_return)
{
    if (mode == PERF_RECORD_MISC_USER)
        return user_frame(builder, mappings, ip, is_return);
    if (mode == PERF_RECORD_MISC_KERNEL)
        return kernel_frame(builder, ip, is_return);
    return frame_lookup_address(&builder->store->frames, NULL, ip,
                                mode == PERF_RECORD_MISC_GUEST_KERNEL, is_return);
}

static inline unsigned mode_after(uint64_t marker)
{
    switch (marker) {
    case (uint64_t)PERF_CONTEXT_USER:
        return PERF_RECORD_MISC_USER;
    case (uint64_t)PERF_CONTEXT_KERNEL:
        return PERF_RECORD_MISC_KERNEL;
    case (uint64_t)PERF_CONTEXT_GUEST_KERNEL:
        return PERF_RECORD_MISC_GUEST_KERNEL;
    default:
        return PERF_RECORD_MISC_CPUMODE_UNKNOWN;
    }
}

static inline struct interned_frame *leaf_frame(struct stack_builder *builder,
                                                struct mapping_cache *mappings,
                                                const struct record *record)
{
    const struct leaf_lookup *found = builder->found_leaf;

    if (builder->options.style.transient)
        frame_lookup_begin_sample(&builder->store->frames);
    builder->time = record->time;
    if (found && found->serial == (found->kernel ? builder->kernel.serial : mappings->serial))
        return frame_lookup_found_leaf(&builder->store->frames, found);
    return frame_in_mode(builder, mappings, record->misc & PERF_RECORD_MISC_CPUMODE_MASK,
                         record->sample.ip, false);
}

struct interned_frame *stack_builder_leaf(struct stack_builder *builder,
                                          struct mapping_cache *mappings,
                                          const struct record *record)
{
    return leaf_frame(builder, mappings, record);
}

static inline uint64_t address_bits_of(const struct recording *recording)
{
    return recording->cpu->records_mode_bit ? ~UINT64_C(1) : UINT64_MAX;
}

static inline bool is_cut_mark(const struct record *record, uint64_t marker, unsigned mode,
                               size_t index, size_t length)
{
    return __builtin_expect(index + 1 == length, 0) && index && marker == CHAIN_CUT_MARK &&
           mode == PERF_RECORD_MISC_USER && chain_is_rewritten(record);
}

void stack_builder_name_chain(struct stack_builder *builder, struct mapping_cache *mappings,
                              const struct record *record)
{
    const struct recording *recording = builder->recording;
    uint64_t address_bits = address_bits_of(recording);
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    uint64_t user_leaf_ip = mode == PERF_RECORD_MISC_USER ? record->sample.ip : 0;
    size_t length = record->sample.chain_length, count = 0;
    bool is_return = false, has_user_frame = false;

    vec_reserve(&builder->frames, length + 1);

    struct interned_frame **frames = builder->frames.items;
    struct interned_frame *leaf = builder->leaf = leaf_frame(builder, mappings, record);

    builder->user.end = STACK_NOT_UNWOUND;
    for (size_t i = 0; i < length; i++) {
        uint64_t entry = sample_chain_entry(recording, record, i), ip = entry & address_bits;

        if (entry >= (uint64_t)PERF_CONTEXT_MAX) {
            if (is_cut_mark(record, entry, mode, i, length))
                builder->user.end = STACK_CUT_BEFORE_EXPORT;
            mode = mode_after(entry);
            is_return = false;
            continue;
        }
        if (has_user_frame) {
            frames[count++] = user_frame(builder, mappings, ip, is_return);
        } else if (mode != PERF_RECORD_MISC_USER) {
            frames[count++] = frame_in_mode(builder, mappings, mode, ip, is_return);
        } else {
            if (!count && !user_leaf_ip && frame_from_interned(leaf)->kernel)
                frames[count++] = leaf;
            frames[count++] = ip == user_leaf_ip && ip && !is_return
                                  ? leaf
                                  : user_frame(builder, mappings, ip, is_return);
            has_user_frame = true;
        }
        is_return = true;
    }
    if (!count)
        frames[count++] = leaf;
    builder->frames.count = MIN(count, builder->options.max_stack);
}

void stack_builder_read_chain(struct stack_builder *builder, struct mapping_cache *mappings,
                              const struct record *record)
{
    const struct recording *recording = builder->recording;
    struct unwound_stack *user = &builder->user;
    uint64_t address_bits = address_bits_of(recording);
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    size_t length = record->sample.chain_length, user_count = 0;
    bool is_return = false;

    builder->leaf = leaf_frame(builder, mappings, record);
    builder->user_leaf_ip = mode == PERF_RECORD_MISC_USER ? record->sample.ip : 0;
    builder->frames.count = 0;
    user->end = STACK_NOT_UNWOUND;
    for (size_t i = 0; i < length; i++) {
        uint64_t ip = sample_chain_entry(recording, record, i);

        if (ip >= (uint64_t)PERF_CONTEXT_MAX) {
            if (is_cut_mark(record, ip, mode, i, length))
                user->end = STACK_CUT_BEFORE_EXPORT;
            mode = mode_after(ip);
            is_return = false;
            continue;
        }
        if (user_count == UNWIND_DEPTH_MAX || builder->frames.count == UNWIND_DEPTH_MAX) {
            user->end = STACK_TOO_DEEP;
            break;
        }
        if (mode == PERF_RECORD_MISC_USER || user_count)
            user->frames[user_count++] = (struct unwound_frame){ip & address_bits, is_return};
        else
            vec_push(&builder->frames,
                     frame_in_mode(builder, mappings, mode, ip & address_bits, is_return));
        is_return = true;
    }
    user->count = user_count;
}

/* By the kernel's frames, which are in `frames`. */
static enum fpu_trap find_fpu_trap(const struct stack_builder *builder)
{
    const struct frame *leaf = frame_from_interned(builder->leaf);

    if (!builder->recording->cpu->is_fpu_trap || !leaf->kernel)
        return FPU_TRAP_NO;
    vec_each(frame, &builder->frames) {
        const struct symbol *symbol = frame_from_interned(*frame)->symbol;

        if (symbol && builder->recording->cpu->is_fpu_trap(symbol->name))
            return FPU_TRAP_YES;
    }
    return leaf->symbol && builder->frames.count ? FPU_TRAP_NO : FPU_TRAP_MAYBE;
}

bool stack_builder_unwind(struct stack_builder *builder, const struct address_space *space,
                          const struct record *record)
{
    const struct sample_fields *sample = &record->sample;
    struct unwound_stack *user = &builder->user;
    bool has_copy = sample->lean ? sample->lean->abi : sample->registers && sample->stack;
    /* After a chain that was cut in the kernel, the user's frames would seem to have called the
     * last of the kernel's. */
    bool is_cut_in_kernel = user->end == STACK_CHAIN_LIMIT && !user->count;

    if (has_copy && !is_cut_in_kernel) {
        user->fpu_trap = find_fpu_trap(builder);
        unwind_sample(builder->unwinder, space, record, user);
        return true;
    }
    if (sample->registers && user->count)
        unwind_add_leaf_caller(builder->unwinder, space, record, user);
    return false;
}

static bool is_operator_new(const struct interned_frame *frame)
{
    const struct symbol *symbol = frame_from_interned(frame)->symbol;

    return symbol &&
           (strncmp(symbol->name, "operator new", 12) == 0 ||
            strncmp(symbol->name, "_Znw", 4) == 0 || strncmp(symbol->name, "_Zna", 4) == 0);
}

/* C++'s new calls malloc(), and is as much the allocator as that is. */
void stack_builder_start_at_allocation(struct stack_builder *builder,
                                       struct mapping_cache *mappings)
{
    struct unwound_stack *user = &builder->user;

    while (user->count > 1 &&
           is_operator_new(user_frame(builder, mappings, user->frames[0].ip, true)))
        memmove(user->frames, user->frames + 1, --user->count * sizeof *user->frames);
    if (user->count)
        builder->leaf = user_frame(builder, mappings, user->frames[0].ip - 1, false);
    builder->user_leaf_ip = 0;
}

/* The outer callers are the same in most samples, and so already in the CPU's cache. */
static void prefetch_inner_callers(const struct stack_builder *builder,
                                   const struct mapping_cache *mappings)
{
    enum { INNER_FRAMES = 8 };
    const struct unwound_stack *user = &builder->user;

    for (size_t i = 1; i < MIN(user->count, INNER_FRAMES); i++) {
        const struct unwound_frame *frame = &user->frames[i];
        const struct mapping *mapping = mapping_cache_find(mappings, frame->ip);

        if (mapping)
            frame_lookup_prefetch(&builder->store->frames, mapping, frame->ip, false,
                                  frame->is_return);
    }
}

void stack_builder_finish(struct stack_builder *builder, struct mapping_cache *mappings)
{
    const struct unwound_stack *user = &builder->user;

    prefetch_inner_callers(builder, mappings);
    if (!builder->frames.count &&
        (!user->count || (!builder->user_leaf_ip && frame_from_interned(builder->leaf)->kernel)))
        vec_push(&builder->frames, builder->leaf);
    vec_reserve(&builder->frames, builder->frames.count + user->count);

    const struct unwound_frame *frame = user->frames;

    /* A sample in the user's code has it twice. */
    if (user->count && frame->ip == builder->user_leaf_ip && frame->ip && !frame->is_return) {
        builder->frames.items[builder->frames.count++] = builder->leaf;
        frame++;
    }
    for (; frame < user->frames + user->count; frame++)
        builder->frames.items[builder->frames.count++] =
            user_frame(builder, mappings, frame->ip, frame->is_return);
    if (builder->frames.count > builder->options.max_stack)
        builder->frames.count = builder->options.max_stack;
}

const struct frame *stack_builder_kernel_frame(struct stack_builder *builder, uint64_t ip)
{
    return frame_from_interned(kernel_frame(builder, ip, false));
}
