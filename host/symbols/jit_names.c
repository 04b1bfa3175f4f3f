#include "host/symbols/jit_names.h"

#include "host/base/memory.h"
#include "host/base/text.h"
#include "host/symbols/state.h"

struct jit_process {
    struct jit_map recorded, from_files;
    char *jitdump; /* Its path on the board, or NULL. */
    bool is_timed, files_searched;
};

static struct jit_process *process_of(struct resolver *resolver, int32_t pid)
{
    struct jit_process *process = table_get(&resolver->jit_processes, (uint32_t)pid);

    if (!process) {
        process = memory_alloc(1, sizeof *process);
        table_add(&resolver->jit_processes, (uint32_t)pid, process);
    }
    return process;
}

static void destroy_process(struct jit_process *process)
{
    if (!process)
        return;
    jit_map_deinit(&process->recorded);
    jit_map_deinit(&process->from_files);
    free(process->jitdump);
    free(process);
}

void resolver_add_jit_function(struct resolver *resolver, const struct jit_function *function)
{
    jit_map_add(&process_of(resolver, (int32_t)function->process)->recorded, function);
}

void resolver_note_jitdump(struct resolver *resolver, int32_t pid, const char *path, bool is_timed)
{
    struct jit_process *process = process_of(resolver, pid);

    if (!process->jitdump) {
        process->jitdump = memory_strdup(path);
        process->is_timed = is_timed;
    }
}

void resolver_share_jit_object(struct resolver *resolver)
{
    resolver->shares_jit_object = true;
}

void resolver_forget_jit_functions(struct resolver *resolver, int32_t pid)
{
    destroy_process(table_remove(&resolver->jit_processes, (uint32_t)pid, NULL));
}

void jit_names_deinit(struct resolver *resolver)
{
    table_each(slot, &resolver->jit_processes)
        destroy_process(slot->value);
    table_deinit(&resolver->jit_processes);
}

static void read_perf_map(struct object_state *state, struct jit_map *map, const char *path)
{
    struct buffer text = {0};
    struct error error;

    if (symbol_list_read(path, &text, &error))
        perf_map_parse(map, &text, path);
    else
        notice("%s", error.text);
    if (!map->count && !state->rejected)
        state->rejected = text_clean(arena_printf(
            &state->resolver->arena, "%s has no line of the form \"START SIZE NAME\"", path));
    vec_deinit(&text);
}

static void read_jitdump(const struct resolver *resolver, struct jit_process *process,
                         const char *path)
{
    struct mapped_file file;
    struct error error;

    if (!file_map(&file, path, &error)) {
        notice("%s", error.text);
        return;
    }
    jitdump_parse(&process->from_files, cursor_over(file.bytes, file.size, resolver->big_endian),
                  process->is_timed);
    file_unmap(&file);
}

static void read_files(struct object_state *state, struct jit_process *process, int32_t pid)
{
    char *name = memory_printf("/tmp/perf-%d.map", pid);
    char *map = search_jit_file(state, name);
    char *jitdump = process->jitdump ? search_jit_file(state, process->jitdump) : NULL;

    if (map)
        read_perf_map(state, &process->from_files, map);
    if (jitdump)
        read_jitdump(state->resolver, process, jitdump);
    process->files_searched = true;
    free(jitdump);
    free(map);
    free(name);
}

struct jit_entry *object_jit_entry(struct object *object, int32_t pid, uint64_t address,
                                   struct jit_moment moment)
{
    struct object_state *state = object_state(object);
    struct jit_process *process = process_of(state->resolver, pid);
    bool is_listed;
    struct jit_entry *entry = jit_map_find(&process->recorded, address, moment, &is_listed);

    if (!is_listed) {
        if (!process->files_searched)
            read_files(state, process, pid);
        entry = jit_map_find(&process->from_files, address, moment, &is_listed);
    }
    state->complete |= process->recorded.count || process->from_files.count;
    return entry;
}

const struct symbol *object_jit_symbol(struct object *object, struct jit_entry *entry)
{
    const struct jit_function *function = &entry->function;

    if (!entry->symbol || entry->symbol->object != object)
        entry->symbol = object_intern_jit_symbol(object_state(object),
                                                 &(struct symbol_entry){.start = function->start,
                                                                        .size = function->size,
                                                                        .name = function->name});
    return entry->symbol;
}
