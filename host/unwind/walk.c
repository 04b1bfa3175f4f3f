#include "host/unwind/walk.h"

#include "host/machine/kuser.h"

/* The largest signal frame, with the widest vector registers in it. */
enum { SIGNAL_FRAME_MAX = 32 << 10 };
enum { CALLER_DISTANCE_MAX = 2 << 10 };

static struct unwind_site no_mapping = {.end = STACK_NO_MAPPING}, no_file = {.end = STACK_NO_FILE};
static struct unwind_site in_kuser = {.end = STACK_NO_FILE, .is_kuser = true};

struct code *unwinder_code(struct unwinder *unwinder, struct object *object)
{
    struct code *code = table_get(&unwinder->codes, object->id);

    if (!code && (code = code_create(object)))
        table_add(&unwinder->codes, object->id, code);
    return code;
}

/* `inside` is `ip`, less its mode bit and less 1 for a return address. */
static __attribute__((noinline)) struct unwind_site *find_site(struct stack_walk *walk,
                                                               const struct mapping *mapping,
                                                               uint64_t ip, uint64_t inside,
                                                               enum site_kind kind)
{
    struct code *code = unwinder_code(walk->unwinder, mapping->object);

    if (!code || code->cpu->sp != walk->thread.cpu->sp)
        return &no_file;
    return site_find(
        code, object_address(mapping->object, &mapping->placement, inside) + (ip - inside), kind);
}

struct unwind_site *walk_site(struct stack_walk *walk, uint64_t ip, enum site_kind kind)
{
    const struct unwind_cpu *cpu = walk->thread.cpu;
    /* A call may be the last instruction of its mapping. */
    uint64_t inside = ip - (ip & cpu->has_mode_bit) - (kind == SITE_RETURN);
    const struct mapping *mapping = walk->mapping;

    if (!mapping || inside - mapping->placement.start >= mapping->placement.length)
        mapping = address_space_find(walk->space, inside);
    if (kind != SITE_RETURN && kuser_holds(cpu->kuser, ip))
        return &in_kuser;
    if (!mapping)
        return &no_mapping;
    walk->mapping = mapping;

    const struct object *object = mapping->object;
    uint64_t offset = ip - mapping->placement.start +
                      (object->kind == OBJECT_VDSO ? 0 : mapping->placement.offset);
    uint64_t key = (uint64_t)object->id << 32 | cpu->sp << 2 | kind;
    struct cached_site *cached =
        &walk->unwinder->cache[hash_mix(key, offset << 2) % SITE_CACHE_SIZE];

    if (cached->offset == offset && cached->key == key && cached->site)
        return cached->site;

    struct unwind_site *site = find_site(walk, mapping, ip, inside, kind);

    /* In a live stream the file may be yet to come. */
    if (site != &no_file)
        *cached = (struct cached_site){offset, key, site};
    return site;
}

static inline bool holds_return_address(const struct mapping *mapping, uint64_t ip)
{
    /* As in walk_site(), whether or not it has the mode bit. */
    return mapping && ip - 2 - mapping->placement.start < mapping->placement.length - 1;
}

/* As walk_site() for the return address of the current frame. Most functions have one usual caller,
 * which saves the search. */
static inline struct unwind_site *caller_site(struct stack_walk *walk, uint64_t ip)
{
    struct unwind_site *site = walk->site;
    const struct mapping *mapping = walk->mapping;
    int64_t distance = (int64_t)(ip - walk->thread.pc);
    bool is_near = site->is_return && distance == (int32_t)distance &&
                   holds_return_address(mapping, ip) &&
                   holds_return_address(mapping, walk->thread.pc);

    if (is_near && site->last_caller && site->caller_distance == distance)
        return site->last_caller;

    struct unwind_site *caller = walk_site(walk, ip, SITE_RETURN);

    if (is_near && caller->code && caller->code == site->code) {
        site->last_caller = caller;
        site->caller_distance = (int32_t)distance;
    }
    return caller;
}

bool walk_is_in_jit(const struct stack_walk *walk)
{
    const struct mapping *mapping =
        walk->site->code ? NULL : address_space_find(walk->space, walk->thread.pc);

    return mapping && mapping->object->kind == OBJECT_ANONYMOUS;
}

enum fetch_result { FETCHED, FETCH_FAILED, FETCH_BELOW_COPY, FETCH_ABOVE_COPY };

static inline __attribute__((always_inline)) enum fetch_result
fetch(const struct thread_state *thread, const struct register_location *location, bool is_cfa,
      uint64_t *value)
{
    uint64_t address;

    if (location->kind == LOCATION_VALUE || location->kind == LOCATION_MEMORY) {
        if (!thread->registers[location->base])
            return FETCH_FAILED;
        address = (thread->registers[location->base] + location->offset) & thread->word_mask;
    } else if (location->kind == LOCATION_UNKNOWN ||
               !expression_evaluate(thread, location, is_cfa, &address)) {
        return FETCH_FAILED;
    }
    if (location->kind == LOCATION_VALUE || location->kind == LOCATION_EXPRESSION_VALUE)
        *value = address;
    else if (!thread_read(thread, address, value))
        return address < thread->stack_start ? FETCH_BELOW_COPY : FETCH_ABOVE_COPY;
    return FETCHED;
}

/* In an epilogue, CFI often still names a slot that has been popped, and so lies below the copy.
 * The register then holds the value again. */
static inline enum fetch_result fetch_return_address(const struct stack_walk *walk,
                                                     const struct unwind_rule *rule, uint64_t *ip)
{
    const struct thread_state *thread = &walk->thread;
    enum fetch_result fetched = fetch(thread, &rule->return_address, false, ip);

    if (fetched == FETCH_BELOW_COPY && rule->method == METHOD_CFI && walk->interrupted &&
        thread->cpu->link != REGISTER_NONE) {
        *ip = thread->registers[thread->cpu->link];
        fetched = FETCHED;
    }
    *ip &= thread->address_mask;
    return fetched;
}

static inline void enter_caller(struct thread_state *thread, const struct unwind_rule *rule)
{
    /* The call overwrote the caller's link register, unless the return address is in another
     * register. */
    if (thread->cpu->link != REGISTER_NONE && (rule->return_address.kind != LOCATION_VALUE ||
                                               rule->return_address.base == thread->cpu->link))
        thread->registers[thread->cpu->link] = 0;
    thread->registers[thread->cpu->sp] = thread->registers[REGISTER_CFA];
}

/* Nearly all rules save registers only in the frame, and nearly all frames are in the copy. Then
 * there is nothing to check, and no value depends on another. */
static inline bool restore_from_frame(struct thread_state *thread, const struct unwind_site *site)
{
    const struct unwind_rule *rule = site->rule;
    uint64_t cfa = thread->registers[REGISTER_CFA], at = cfa - thread->stack_start;
    unsigned word_size = thread->word_size;
    bool big_endian = thread->big_endian;

    if (!cfa || cfa > thread->word_mask || cfa < thread->stack_start || at < site->saves_reach ||
        at > thread->stack_size || word_size != site->code->word_size)
        return false;
    enter_caller(thread, rule);

    const uint8_t *frame_end = thread->stack + at;

    for (const struct register_location *save = rule->saves, *end = save + rule->save_count;
         save < end; save++)
        thread->registers[save->saved] =
            bytes_word(frame_end + save->offset, word_size, big_endian);
    return true;
}

static void restore_registers(struct thread_state *thread, const struct unwind_rule *rule)
{
    uint64_t values[REGISTERS];

    for (unsigned i = 0; i < rule->save_count; i++) {
        enum fetch_result fetched = fetch(thread, &rule->saves[i], false, &values[i]);

        if (fetched != FETCHED)
            values[i] = fetched == FETCH_BELOW_COPY ? thread->registers[rule->saves[i].saved] : 0;
    }
    enter_caller(thread, rule);
    for (unsigned i = 0; i < rule->save_count; i++)
        thread->registers[rule->saves[i].saved] = values[i];
}

/* The site that a signal interrupted. Its mode may be in the saved status register. */
static struct unwind_site *interrupted_site(struct stack_walk *walk, const struct unwind_rule *rule,
                                            uint64_t ip)
{
    const struct register_location *location = rule_saved(rule, REGISTER_SPECIAL);
    const struct unwind_cpu *cpu = walk->thread.cpu;
    uint64_t status;
    bool mode;

    if (location && cpu->mode_from_status &&
        fetch(&walk->thread, location, false, &status) == FETCHED &&
        cpu->mode_from_status(status, &mode))
        return walk_site(walk, ip | mode, SITE_INTERRUPTED);
    return walk_site(walk, ip, SITE_SAMPLED);
}

/* Stale return addresses lie all over a stack, so the less certain a rule is, the more strictly its
 * result is checked. */
static bool is_plausible_caller(const struct stack_walk *walk, const struct unwind_rule *rule,
                                struct unwind_site *caller)
{
    bool is_guess = rule->method == METHOD_GUESS;

    if (caller == &no_mapping)
        return false;
    if (rule->signal || walk->site->returns_to_case || (caller->is_fiber_root && !is_guess))
        return true;
    if (!is_guess && !walk->sp_is_lower_bound && !walk->site->is_uncertain)
        return rule->method == METHOD_CFI || caller->after_call || caller == &no_file ||
               (rule->method == METHOD_GO_TABLE && caller->rule &&
                caller->rule->method == METHOD_GO_TABLE);
    /* From code without a file to more of it, only a frame pointer chain is evidence. */
    if (caller == &no_file)
        return is_guess && !walk->site->code && rule->return_address.kind == LOCATION_MEMORY;
    /* A JIT's own routines, which have no CFI, push arguments and then jump to what it compiled. */
    if (walk_is_in_jit(walk) && caller->after_call && caller->rule &&
        caller->rule->method != METHOD_CFI)
        return true;
    return site_calls(caller, walk->site) != CALL_IMPOSSIBLE;
}

/* Searches `reach` bytes from the CFA. With `or_unknown`, a pointer into code without a file counts
 * too. */
static bool has_return_address_above(struct stack_walk *walk, uint64_t cfa, uint64_t reach,
                                     bool or_unknown)
{
    const struct thread_state *thread = &walk->thread;
    uint64_t word;

    for (uint64_t at = 0; at < reach && thread_read(thread, cfa + at, &word);
         at += thread->word_size) {
        const struct unwind_site *site =
            word ? walk_site(walk, word & thread->address_mask, SITE_RETURN) : &no_mapping;

        /* The auxiliary vector has the entry point, which may well follow a call. */
        if (site->code && site->address == site->code->image->entry)
            continue;
        if (site->after_call || (or_unknown && site == &no_file))
            return true;
    }
    return false;
}

/* With a back chain, a function saves its return address at the bottom of its caller's frame.
 * Returns how far above the CFA that slot ends, or else 0. */
static unsigned return_slot_reach(const struct thread_state *thread)
{
    const struct frame_layout *layout = thread->cpu->layouts;

    return layout && layout->back_chain ? (layout->return_address + 1) * thread->word_size : 0;
}

/* No caller was found: tells a whole stack from one that broke off. Start-up code may reach its
 * later functions by jumps, and leave zero or junk in the link register. */
static bool is_outermost_frame(struct stack_walk *walk, const struct unwind_rule *rule,
                               uint64_t cfa, bool no_code)
{
    if (rule->method == METHOD_GUESS || rule->method == METHOD_GO_TABLE || !walk->site->code)
        return false;
    /* The agent may have followed dead frames and left out this one's return address. The last of
     * those then lies within this frame or above it. */
    if (walk->is_by_frame_rules) {
        uint64_t above_callee =
            walk->thread.registers[walk->thread.cpu->sp] + return_slot_reach(&walk->thread);

        return site_never_returns(walk->site) &&
               !has_return_address_above(walk, above_callee, UINT64_MAX, true);
    }
    /* Code that analysis can't follow also seems never to return, but then a return address lies
     * close above. Look no further: the copy may run on into another thread's or fiber's stack. */
    if (no_code && site_never_returns(walk->site))
        return !has_return_address_above(walk, cfa, CALLER_DISTANCE_MAX, false);
    return !walk->site->is_uncertain && !has_return_address_above(walk, cfa, UINT64_MAX, true);
}

/* Whether a signal handler ran on a sigaltstack. In a lean stack, `interrupted_sp` is then zero,
 * since it points outside the copy. */
static bool is_other_stack(const struct thread_state *thread, uint64_t sp, uint64_t interrupted_sp)
{
    return interrupted_sp - thread->stack_start >= thread->stack_size &&
           interrupted_sp - sp > SIGNAL_FRAME_MAX;
}

/* A function that has made a call needs a frame, unless it keeps its return address in a
 * callee-saved register. If that leads back to the same place, the walk would never end. */
static bool may_lack_frame(const struct stack_walk *walk, const struct unwind_rule *rule)
{
    const struct register_location *kept = &rule->return_address;

    return walk->interrupted ||
           (kept->kind == LOCATION_VALUE && walk->thread.cpu->preserved & BIT(kept->base) &&
            walk->thread.registers[kept->base] != walk->thread.pc);
}

enum stack_end walk_step(struct stack_walk *walk, const struct unwind_rule *rule)
{
    struct thread_state *thread = &walk->thread;
    uint64_t sp = thread->registers[thread->cpu->sp], cfa = 0, ip = 0;
    enum stack_end bad_return = rule->method == METHOD_CFI ? STACK_BAD_TABLE : STACK_BAD_RETURN;
    enum fetch_result fetched;
    struct unwind_site *caller;

    if (rule->outermost)
        return STACK_WHOLE;
    __builtin_prefetch(walk->site->last_caller);
    fetched = fetch(thread, &rule->cfa, true, &cfa);
    walk->missed_address = fetched == FETCHED && !rule->signal
                               ? cfa - thread->word_size
                               : thread->stack_start + thread->stack_size;
    if (fetched != FETCHED)
        return fetched == FETCH_ABOVE_COPY ? STACK_COPY_TOO_SHORT : bad_return;
    /* A handler may run on a stack of its own. Anything else must move up, if it has a frame. */
    if (!rule->signal && (cfa < sp || (cfa == sp && !may_lack_frame(walk, rule))))
        return bad_return;
    thread->registers[REGISTER_CFA] = cfa;
    fetched = fetch_return_address(walk, rule, &ip);
    if (fetched == FETCH_ABOVE_COPY)
        return STACK_COPY_TOO_SHORT;
    if (ip && walk->site->returns_to_case)
        ip |= 1;
    if (!ip)
        return is_outermost_frame(walk, rule, cfa, true) ? STACK_WHOLE : bad_return;
    if (rule->signal)
        caller = interrupted_site(walk, rule, ip);
    else if (walk->site->returns_to_case)
        caller = walk_site(walk, ip, SITE_INTERRUPTED);
    else
        caller = caller_site(walk, ip);
    if (!is_plausible_caller(walk, rule, caller))
        return is_outermost_frame(walk, rule, cfa, caller == &no_mapping) ? STACK_WHOLE
                                                                          : bad_return;
    if (rule != walk->site->rule || walk->site->saves_reach == SAVES_ANYWHERE ||
        !restore_from_frame(thread, walk->site))
        restore_registers(thread, rule);
    thread->pc = ip;
    walk->interrupted = rule->signal || walk->site->returns_to_case;
    walk->site = caller;
    walk->sp_is_lower_bound = false;
    walk->left_stack = rule->signal && is_other_stack(thread, sp, cfa);
    return STACK_NOT_UNWOUND;
}

static bool follows_call(struct stack_walk *walk, uint64_t word)
{
    return word && walk_site(walk, word & walk->thread.address_mask, SITE_RETURN)->after_call;
}

/* Searches the registers and the frame. False if there is none, or more than one. */
static bool find_only_return_address(struct stack_walk *walk, uint64_t cfa,
                                     struct register_location *location)
{
    const struct thread_state *thread = &walk->thread;
    uint64_t sp = thread->registers[thread->cpu->sp], word;
    unsigned found = 0;

    for (unsigned number = 0; number < REGISTERS; number++) {
        if (follows_call(walk, thread->registers[number])) {
            *location = location_value(number, 0);
            found++;
        }
    }
    /* The slot at the bottom of a frame is its callees'. */
    for (uint64_t at = cfa > sp ? sp + return_slot_reach(thread) : sp;
         at < cfa + return_slot_reach(thread) && thread_read(thread, at, &word);
         at += thread->word_size) {
        if (follows_call(walk, word)) {
            *location = location_memory(thread->cpu->sp, (int64_t)(at - sp));
            found++;
        }
    }
    return found == 1;
}

bool walk_step_by_sent_address(struct stack_walk *walk, const struct unwind_rule *rule)
{
    struct thread_state *thread = &walk->thread;
    uint64_t *cfa = &thread->registers[REGISTER_CFA], ip = 0;
    struct unwind_rule sent;

    if (!walk->is_by_frame_rules || !walk->interrupted || thread->cpu->link == REGISTER_NONE ||
        rule->signal || walk->site->returns_to_case ||
        fetch(thread, &rule->cfa, true, cfa) != FETCHED)
        return false;
    fetch_return_address(walk, rule, &ip);
    memcpy(&sent, rule, rule_size(rule));
    if (ip || !find_only_return_address(walk, *cfa, &sent.return_address))
        return false;
    /* So its caller is checked as strictly as any that no rule vouches for. */
    sent.method = METHOD_GUESS;
    return walk_step(walk, &sent) == STACK_NOT_UNWOUND;
}
