#include "host/machine/machine.h"

#include <stdio.h>
#include <time.h>

#include "host/base/memory.h"
#include "host/base/text.h"
#include "host/machine/address_space.h"
#include "host/machine/identities.h"
#include "host/machine/moved_text.h"
#include "shared/anonymous.h"
#include "shared/stream/stream.h"

/* A thread is still sampled on its way out, after its EXIT record. So it is kept until this many
 * more have exited. */
enum { EXITED_KEPT = 1024 };

static const char kernel_path[] = "[kernel.kallsyms]";

struct machine {
    const struct recording *recording;
    struct resolver *resolver;
    struct arena names;
    struct buffer text;
    struct table threads, spaces; /* By tid, and by pid. */
    struct identity_index identities;
    struct table
        embedded_files; /* By interned path. Their symbols move to the object at its first hit. */
    struct address_space kernel;
    struct mapping kernel_beyond; /* The kernel proper, where no record has mapped it. */
    uint64_t serial;              /* Counts up, for unique births. */
    struct {
        int32_t tid;
        uint64_t birth;
    } exited[EXITED_KEPT];
    size_t exits;
    size_t kernel_symbols_seen, vdso_seen;
    uint64_t jit_bytes_seen;
    bool has_stamps; /* As the recording had, at the last catching up. */
};

static const char *intern(struct machine *machine, const char *text)
{
    machine->text.count = 0;
    buffer_add_text(&machine->text, text);
    return arena_intern(&machine->names, text_clean(buffer_text(&machine->text)));
}

static struct address_space *create_space(struct machine *machine, int32_t pid)
{
    struct address_space *space = memory_alloc(1, sizeof *space);

    space->machine = machine;
    space->pid = pid;
    table_put(&machine->spaces, (uint32_t)pid, space);
    return space;
}

static void destroy_thread(struct machine *machine, struct thread *thread)
{
    struct address_space *space = thread->space;

    if (!--space->threads) {
        if (table_remove(&machine->spaces, (uint32_t)space->pid, space) &&
            machine->recording->is_live)
            resolver_forget_jit_functions(machine->resolver, space->pid);
        address_space_clear(space);
        free(space);
    }
    free(thread);
}

/* Replaces any thread that had this tid. */
static struct thread *create_thread(struct machine *machine, int32_t pid, int32_t tid,
                                    struct address_space *space)
{
    struct thread *thread = memory_alloc(1, sizeof *thread);

    *thread = (struct thread){.pid = pid, .tid = tid, .space = space, .birth = ++machine->serial};
    space->threads++;

    struct thread *old = table_put(&machine->threads, (uint32_t)tid, thread);

    if (old)
        destroy_thread(machine, old);
    return thread;
}

static struct address_space *space_of(struct machine *machine, int32_t pid)
{
    struct address_space *space = table_get(&machine->spaces, (uint32_t)pid);

    return space ? space : create_space(machine, pid);
}

/* Names are never freed, so one is synthesized only when it is asked for. */
const char *machine_comm(struct machine *machine, struct thread *thread)
{
    char name[16];

    if (!thread->comm) {
        snprintf(name, sizeof name, ":%d", thread->tid);
        thread->named = !thread->tid;
        thread->comm = intern(machine, thread->tid ? name : "swapper");
    }
    return thread->comm;
}

struct thread *machine_thread(struct machine *machine, int32_t pid, int32_t tid)
{
    struct thread *thread = table_get(&machine->threads, (uint32_t)tid);

    /* Another pid means that the tid was reused without a record. But an exiting thread may have
     * pid -1. */
    if (!thread || (thread->pid != pid && pid != -1))
        thread = create_thread(machine, pid, tid, space_of(machine, pid));
    return thread;
}

static void apply_fork(struct machine *machine, const struct record *record)
{
    struct thread parent =
        *machine_thread(machine, record->task.parent_pid, record->task.parent_tid);
    struct address_space *space;

    if (record->pid == parent.pid || record->pid != record->tid) {
        space = space_of(machine, record->pid);
    } else {
        space = create_space(machine, record->pid);
        /* This flag marks a process that was already running, whose own mappings follow. */
        if (!(record->misc & PERF_RECORD_MISC_FORK_EXEC)) {
            address_space_inherit(space, parent.space);
            space->birth = record->time;
        } else {
            space->birth = record->task.birth;
        }
    }

    struct thread *child = create_thread(machine, record->pid, record->tid, space);

    child->named = parent.named && !(record->misc & MISC_CARRIED_OVER);
    child->comm = child->named ? parent.comm : NULL;
}

static void begin_program(struct address_space *space, uint64_t time)
{
    address_space_clear(space);
    space->program = NULL;
    /* One that was carried over has no time. */
    space->birth = time ?: space->birth;
}

static void apply_comm(struct machine *machine, const struct record *record)
{
    struct thread *thread = machine_thread(machine, record->pid, record->tid);

    thread->in_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
    thread->comm = intern(machine, record->comm);
    if (thread->in_exec)
        begin_program(thread->space, record->time);
    else
        unflagged_exec_note_name(&thread->space->exec, machine->recording, record, thread->comm);
    thread->named = true;
    /* A thread that calls exec takes over the tid of its leader, which has just exited. */
    thread->exited = false;
}

static void apply_exit(struct machine *machine, const struct record *record)
{
    struct thread *thread = table_get(&machine->threads, (uint32_t)record->tid);

    if (!thread || thread->exited)
        return;

    size_t slot = machine->exits++ % EXITED_KEPT;
    struct thread *oldest = table_get(&machine->threads, (uint32_t)machine->exited[slot].tid);

    if (oldest && oldest->exited && oldest->birth == machine->exited[slot].birth)
        destroy_thread(machine, table_remove(&machine->threads, (uint32_t)oldest->tid, oldest));
    thread->exited = true;
    machine->exited[slot].tid = thread->tid;
    machine->exited[slot].birth = thread->birth;
}

static uint32_t stamp_of(const struct machine *machine, const struct mmap_fields *mmap)
{
    return machine->recording->has_stamps ? (uint32_t)mmap->inode_generation : STAMP_NONE;
}

static const struct file_identity *identity_of(struct machine *machine,
                                               const struct mapping *mapping)
{
    return identity_index_find(&machine->identities, intern(machine, mapping->path),
                               mapping->stamp);
}

/* `build_id` is the one in the mapping's own record, or NULL. */
static struct object *find_object(struct machine *machine, const struct mapping *mapping,
                                  const struct build_id *build_id, bool kernel)
{
    struct file_identity in_record = {.build_id = build_id ? *build_id : (struct build_id){0}};
    const struct file_identity *identity =
        in_record.build_id.size ? &in_record : identity_of(machine, mapping);

    resolver_set_cpu(machine->resolver, machine->recording->cpu, machine->recording->big_endian);
    if (kernel && mapping->stamp)
        return resolver_module(machine->resolver, mapping->path, identity, mapping->stamp);
    return resolver_object(machine->resolver, mapping->path, identity, kernel, mapping->pid);
}

static void add_embedded_symbols(struct machine *machine, const struct mapping *mapping)
{
    struct embedded_file *file = table_get(&machine->embedded_files, (uintptr_t)mapping->path);

    if (!file)
        return;

    const struct placement *placement = &mapping->placement;
    uint64_t shift = file->layout == EMBEDDED_IN_MEMORY ? 0 : placement->start - file->address;

    if (file->layout == EMBEDDED_AT_OFFSET)
        shift += file->offset - placement->offset;
    for (size_t i = 0; i < file->symbol_count; i++) {
        const struct kernel_symbol *symbol =
            &machine->recording->embedded_symbols.items[file->first_symbol + i];

        object_add_symbol(mapping->object,
                          object_address(mapping->object, placement, symbol->start + shift),
                          symbol->size, symbol->name);
    }
    file->symbol_count = 0;
}

const struct mapping *address_space_peek(const struct address_space *space, uint64_t ip)
{
    return address_space_lookup(space, ip);
}

/* Objects are never freed, and anonymous memory has one for each process. So a mapping gets its
 * object only when it is hit. */
const struct mapping *address_space_find(const struct address_space *space, uint64_t ip)
{
    struct mapping *mapping = address_space_lookup(space, ip);

    if (mapping && !mapping->object) {
        mapping->object = object_mapped_at(
            find_object(space->machine, mapping, NULL, space == &space->machine->kernel),
            &mapping->placement);
        add_embedded_symbols(space->machine, mapping);
    }
    return mapping;
}

struct jit_entry *address_space_jit_entry(const struct address_space *space,
                                          const struct mapping *mapping, uint64_t ip, uint64_t time)
{
    struct jit_entry *entry =
        object_jit_entry(mapping->object, space->pid, ip, (struct jit_moment){time, space->birth});

    /* A child has the code that its parent had at the fork. */
    if (!entry && mapping->pid != space->pid)
        entry = object_jit_entry(mapping->object, mapping->pid, ip,
                                 (struct jit_moment){.time = space->birth});
    return entry;
}

/* The kernel's own record names a symbol after the brackets, and has its address as the offset. */
static void apply_kernel_mmap(struct machine *machine, const struct mmap_fields *mmap)
{
    struct mapping mapping = {.placement = {mmap->start, mmap->length, mmap->offset},
                              .path = intern(machine, mmap->path),
                              .stamp = stamp_of(machine, mmap)};

    if (strcmp(mapping.path, UNKNOWN_MAPPING_NAME) == 0) {
        mapping.path = NULL;
        address_space_map(&machine->kernel, &mapping);
        return;
    }
    if (strncmp(mapping.path, kernel_path, strlen(kernel_path)) == 0) {
        const char *anchor = mapping.path + strlen(kernel_path);

        if (*anchor && mmap->offset)
            resolver_set_kernel(machine->resolver, machine->recording->os_release, anchor,
                                mmap->offset);
        mapping.path = intern(machine, kernel_path);
        /* A recorder that wasn't allowed to see the kernel's addresses gives none. */
        if (!mmap->start && !mmap->length)
            mapping.placement.length = UINT64_MAX;
        mapping.placement.offset = mmap->start;
    }
    mapping.object = find_object(machine, &mapping, &mmap->build_id, true);
    address_space_map(&machine->kernel, &mapping);
}

static bool is_compat_vdso(const struct recording *recording, const struct mmap_fields *mmap)
{
    return mmap->start <= UINT32_MAX && strcmp(mmap->path, "[vdso]") == 0 && recording->cpu->compat;
}

static bool has_monotonic_times(const struct recording *recording)
{
    const struct event *event = recording->events.count ? recording->events.items[0] : NULL;

    return event && event->attr.use_clockid && event->attr.clockid == CLOCK_MONOTONIC;
}

static void apply_unflagged_exec(struct thread *thread)
{
    struct address_space *space = thread->space;

    begin_program(space, space->exec.time);
    space->program = space->exec.program.path;
    if (space->program)
        address_space_map(space, &space->exec.program);
    thread->in_exec = true;
}

static void apply_mmap(struct machine *machine, const struct record *record)
{
    const struct mmap_fields *mmap = &record->mmap;
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    struct mapping mapping = {.placement = {mmap->start, mmap->length, mmap->offset},
                              .pid = mmap->maker,
                              .has_inode = mmap->inode,
                              .stamp = stamp_of(machine, mmap)};

    if (mode == PERF_RECORD_MISC_KERNEL) {
        apply_kernel_mmap(machine, mmap);
        return;
    }
    if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
        return;
    if (jitdump_is_named_by(mmap->path))
        resolver_note_jitdump(machine->resolver, record->pid, mmap->path,
                              has_monotonic_times(machine->recording));
    /* The path isn't cleaned, since the file must be found by it. The object's name is. */
    if (mmap->executable)
        mapping.path = arena_intern(
            &machine->names, is_compat_vdso(machine->recording, mmap) ? VDSO32_PATH : mmap->path);
    if (mmap->executable && mmap->build_id.size)
        mapping.object = find_object(machine, &mapping, &mmap->build_id, false);

    struct thread *thread = machine_thread(machine, record->pid, record->tid);
    struct address_space *space = thread->space;

    if (mapping.path && unflagged_exec_shows_in(&space->exec, space, &mapping))
        apply_unflagged_exec(thread);
    /* Text is moved to memory that is only writable at first. */
    if (mapping.path ? mapping_is_moved_text(space, &mapping)
                     : path_may_hold_moved_text(mmap->path))
        return;
    /* A stack may be executable too, and come first. */
    if (mapping.path && !space->program && *mapping.path == '/' &&
        !mapping_is_anonymous(mapping.path))
        space->program = mapping.path;
    address_space_map(space, &mapping);
}

/* Code that the kernel generated, such as a BPF program. It is an object of one function. */
static void apply_kernel_code(struct machine *machine, const struct record *record)
{
    struct mapping mapping = {.placement = {record->code.start, record->code.size, 0}};

    if (!record->code.removed) {
        mapping.is_kernel_code = true;
        mapping.path = intern(machine, record->code.name);
        /* Its own stamp keeps it apart from whatever else has been at that address. */
        mapping.stamp = (uint32_t)hash_mix(hash_mix((uintptr_t)mapping.path, record->code.start),
                                           record->code.size) |
                        STAMP_FIRST;
        mapping.object = resolver_module(machine->resolver, mapping.path, NULL, mapping.stamp);
        resolver_add_kernel_symbol(machine->resolver,
                                   &(struct kernel_symbol){record->code.start, record->code.size,
                                                           mapping.path, mapping.object->name,
                                                           mapping.stamp});
    }
    address_space_map(&machine->kernel, &mapping);
}

bool machine_is_changed_by(const struct record *record)
{
    return record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2 ||
           record->type == PERF_RECORD_COMM || record->type == PERF_RECORD_FORK ||
           record->type == PERF_RECORD_EXIT || record->type == PERF_RECORD_KSYMBOL;
}

void machine_apply(struct machine *machine, const struct record *record)
{
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        apply_mmap(machine, record);
        break;
    case PERF_RECORD_COMM:
        apply_comm(machine, record);
        break;
    case PERF_RECORD_FORK:
        apply_fork(machine, record);
        break;
    case PERF_RECORD_EXIT:
        apply_exit(machine, record);
        break;
    case PERF_RECORD_KSYMBOL:
        apply_kernel_code(machine, record);
        break;
    default:
        break;
    }
}

/* In a live stream a file's identity may come after its mapping. */
static void rebind(struct machine *machine, struct address_space *space)
{
    if (!space->set)
        return;
    vec_each(mapping, &space->set->mappings) {
        const struct object *object = mapping->object;

        if (!object || object->kind == OBJECT_ANONYMOUS || mapping->is_kernel_code ||
            object->identity.build_id.size || object->identity.fingerprint)
            continue;

        const struct file_identity *identity = identity_of(machine, mapping);

        if (identity && !identity_equals(identity, &object->identity))
            mapping->object = NULL;
    }
}

static void take_jit_functions(struct machine *machine)
{
    const struct recording *recording = machine->recording;
    struct cursor in =
        cursor_over(recording->jit_functions.items, recording->jit_functions.count, false);

    cursor_seek(&in, machine->jit_bytes_seen - recording->jit_bytes_dropped);
    machine->jit_bytes_seen += cursor_left(&in);
    while (cursor_left(&in)) {
        struct jit_function function = jit_function_take(&in);

        if (!in.failed)
            resolver_add_jit_function(machine->resolver, &function);
    }
}

bool machine_is_behind(const struct machine *machine)
{
    const struct recording *recording = machine->recording;

    return machine->has_stamps != recording->has_stamps ||
           identity_index_is_behind(&machine->identities, recording) ||
           machine->kernel_symbols_seen < recording->kernel_symbols.count ||
           machine->jit_bytes_seen !=
               recording->jit_bytes_dropped + recording->jit_functions.count ||
           machine->vdso_seen != recording->vdso.count + recording->compat_vdso.count;
}

bool machine_catch_up(struct machine *machine)
{
    const struct recording *recording = machine->recording;
    bool gained = false;

    machine->has_stamps = recording->has_stamps;
    if (recording->has_stamps)
        resolver_follow_modules(machine->resolver);
    if (identity_index_update(&machine->identities, recording, &machine->names)) {
        rebind(machine, &machine->kernel);
        table_each(slot, &machine->spaces)
            rebind(machine, slot->value);
    }
    for (; machine->kernel_symbols_seen < recording->kernel_symbols.count; gained = true)
        resolver_add_kernel_symbol(
            machine->resolver, &recording->kernel_symbols.items[machine->kernel_symbols_seen++]);
    take_jit_functions(machine);
    if (machine->vdso_seen != recording->vdso.count + recording->compat_vdso.count) {
        machine->vdso_seen = recording->vdso.count + recording->compat_vdso.count;
        resolver_set_vdso(machine->resolver, recording->vdso.items, recording->vdso.count);
        resolver_set_compat_vdso(machine->resolver, recording->compat_vdso.items,
                                 recording->compat_vdso.count);
        gained = true;
    }
    return gained;
}

/* The recorded mapping ends with the kernel's text, but its symbols may name code beyond that. */
const struct mapping *machine_kernel_mapping(struct machine *machine, uint64_t ip)
{
    const struct mapping *mapping = address_space_find(&machine->kernel, ip);
    struct mapping *beyond = &machine->kernel_beyond;

    if (mapping)
        return mapping;
    if (!beyond->object) {
        beyond->placement.length = UINT64_MAX;
        beyond->path = intern(machine, kernel_path);
        beyond->object = find_object(machine, beyond, NULL, true);
    }
    return object_symbol(beyond->object, object_address(beyond->object, &beyond->placement, ip))
               ? beyond
               : NULL;
}

struct machine *machine_create(const struct recording *recording, struct resolver *resolver)
{
    struct machine *machine = memory_alloc(1, sizeof *machine);

    machine->recording = recording;
    machine->resolver = resolver;
    machine->kernel.machine = machine;
    if (recording->is_live)
        resolver_share_jit_object(resolver);
    vec_each(file, &recording->embedded_files)
        table_put(&machine->embedded_files, (uintptr_t)intern(machine, file->path),
                  arena_copy(&machine->names, file, sizeof *file));
    machine_catch_up(machine);
    return machine;
}

void machine_destroy(struct machine *machine)
{
    if (!machine)
        return;
    table_each(slot, &machine->threads)
        destroy_thread(machine, slot->value);
    address_space_clear(&machine->kernel);
    table_deinit(&machine->threads);
    table_deinit(&machine->spaces);
    identity_index_deinit(&machine->identities);
    table_deinit(&machine->embedded_files);
    vec_deinit(&machine->text);
    arena_deinit(&machine->names);
    free(machine);
}
