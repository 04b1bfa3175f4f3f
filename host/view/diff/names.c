#include "host/view/diff/names.h"

#include <inttypes.h>
#include <sys/param.h>

#include "host/base/memory.h"
#include "host/base/text.h"
#include "host/symbols/demangle.h"
#include "host/symbols/functions.h"

static const char lto_suffix[] = ".lto_priv.";

/* The functions that share a stable name. The by_ flags say what is needed to tell them apart. */
struct name_group {
    const char *name;
    bool by_parameters, by_unit, by_object, by_size;
    /* Where only the order of linking tells some apart, which a relink may change: */
    bool lacks_paths;    /* Their source files' paths aren't all known and different. */
    unsigned path_parts; /* Otherwise, so many parts from the end of the paths tell them apart. */
    struct table shared_units;        /* Their files' names, by address. */
    struct object *files[2];          /* For each side, the first in which it was sampled. */
    const char *objects[2];           /* Their names. */
    const struct symbol *unlisted[2]; /* For each side, the first that is in no symbol table. */
    /* While one object's table is read: its functions of this name. */
    struct name_member *members;
    bool is_listed;
};

/* A function of a group, from an object's symbol table. Its strings are interned. */
struct name_member {
    struct object_function function;
    const char *parameters;
    bool is_clone;
    struct name_member *next;
};

/* A symbol that occurs in a stack. Its texts are interned, and "" where they don't apply. */
struct sampled_symbol {
    const struct symbol *symbol;
    struct name_group *group;
    const char *parameters, *unit, *object;
    unsigned number; /* From 1, among those that agree in all else. */
    bool has_member;
    struct sampled_symbol *next_in_object;
};

struct symtab_scan {
    struct diff_names *names;
    struct buffer text;
    bool demangles;
};

/* The length without the parts that change between builds: the suffixes of compiler clones, and
 * rustc's hash. */
static size_t stable_symbol_length(const char *name)
{
    static const char *const suffixes[] = {" [clone .", ".constprop.", ".isra.", ".part.",
                                           lto_suffix,  ".llvm.",      ".cold",  ".__uniq."};
    enum { RUST_HASH_DIGITS = 16, RUST_HASH_LENGTH = 3 + RUST_HASH_DIGITS };
    size_t length = strlen(name);

    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        const char *suffix = strstr(name, suffixes[i]);

        if (suffix && suffix > name && (size_t)(suffix - name) < length)
            length = (size_t)(suffix - name);
    }
    if (length > RUST_HASH_LENGTH && strncmp(name + length - RUST_HASH_LENGTH, "::h", 3) == 0 &&
        strspn(name + length - RUST_HASH_DIGITS, "0123456789abcdef") == RUST_HASH_DIGITS)
        length -= RUST_HASH_LENGTH;
    return length;
}

/* A library's version follows ".so". */
static size_t stable_object_length(const char *name)
{
    const char *version = strstr(name, ".so.");

    return version ? (size_t)(version - name) + strlen(".so") : strlen(name);
}

static const char *intern_clean(struct diff_names *names, const char *text, size_t length)
{
    char *copy = memory_printf("%.*s", (int)length, text);
    const char *interned = arena_intern(&names->arena, text_clean(copy));

    free(copy);
    return interned;
}

static bool is_group(const void *group, const void *name)
{
    return strcmp(((const struct name_group *)group)->name, name) == 0;
}

static struct name_group *find_group(const struct diff_names *names, const char *name)
{
    return table_find(&names->groups, hash_bytes(name, strlen(name)), is_group, name);
}

static struct sampled_symbol *add_sampled_symbol(struct diff_names *names,
                                                 const struct symbol *symbol, unsigned side)
{
    const char *name = intern_clean(names, symbol->name, stable_symbol_length(symbol->name));
    /* Code that was made at run time has an object for each process, which no other run has. */
    const char *object = symbol->object->kind == OBJECT_ANONYMOUS ? "" : symbol->object->name;
    struct sampled_symbol *sampled = arena_new(&names->arena, struct sampled_symbol);
    struct name_group *group = find_group(names, name);

    if (!group) {
        group = arena_new(&names->arena, struct name_group);
        group->name = name;
        table_add(&names->groups, hash_bytes(name, strlen(name)), group);
    }
    *sampled =
        (struct sampled_symbol){.symbol = symbol,
                                .group = group,
                                .parameters = "",
                                .unit = "",
                                .object = intern_clean(names, object, stable_object_length(object)),
                                .number = 1};
    if (!group->objects[side]) {
        group->objects[side] = sampled->object;
        group->files[side] = symbol->object;
    }
    group->by_object |= group->objects[side] != sampled->object;
    table_add(&names->symbols, (uintptr_t)symbol, sampled);
    return sampled;
}

static void take_function(void *context, const struct object_function *function)
{
    struct symtab_scan *scan = context;
    struct diff_names *names = scan->names;
    struct buffer *text = &scan->text;

    text->count = 0;
    (scan->demangles ? demangle_name : buffer_add_text)(text, function->name);
    text->count = stable_symbol_length(text_clean(buffer_text(text)));

    struct name_group *group = find_group(names, buffer_text(text));

    if (!group || !group->is_listed)
        return;

    struct name_member *member = arena_new(&names->arena, struct name_member);
    const char *lto = strstr(function->name, lto_suffix);
    size_t length = stable_symbol_length(function->name);

    text->count = 0;
    if (scan->demangles)
        demangle_parameters(text, arena_copy(&names->arena, function->name, length));
    *member = (struct name_member){*function, intern_clean(names, buffer_text(text), text->count),
                                   function->name[length] && !lto, group->members};
    member->function.unit = intern_clean(names, function->unit, strlen(function->unit));
    /* Link-time optimization drops the file names, and numbers the static functions of one name. */
    if (lto) {
        member->function.unit = intern_clean(names, "", 0);
        member->function.unit_number = 1 + (unsigned)strtoul(lto + strlen(lto_suffix), NULL, 10);
    }
    group->members = member;
}

/* A clone, such as f.constprop.0, is a local symbol even if f is global. It belongs to the f of its
 * own source file if there is one, and otherwise to the global f. */
static void adopt_clone(struct name_member *clone, const struct name_member *members)
{
    const struct name_member *global = NULL;

    for (const struct name_member *other = members; other; other = other->next) {
        if (other->is_clone || other->parameters != clone->parameters)
            continue;
        if (other->function.unit_number == clone->function.unit_number)
            return;
        global = other->function.unit_number ? global : other;
    }
    if (global) {
        clone->function.unit = global->function.unit;
        clone->function.unit_number = 0;
    }
}

/* By the debug information; "" without it. */
static const char *source_path(struct object *object, uint64_t address)
{
    const struct source_position *positions;
    size_t count = object_source_positions(object, address, &positions);

    return count && positions[count - 1].file ? positions[count - 1].file : "";
}

static const char *path_ending(const char *path, unsigned parts)
{
    const char *at = path + strlen(path);

    while (at > path && (at[-1] != '/' || --parts))
        at--;
    return at;
}

/* The start of a path is the build's folder, so only as much of its end counts as is needed. */
static void compare_paths(struct diff_names *names, struct name_group *group, struct object *object,
                          const struct name_member *a, const struct name_member *b)
{
    const char *one = arena_intern(&names->arena, source_path(object, a->function.start));
    const char *other = source_path(object, b->function.start);

    table_put(&group->shared_units, (uintptr_t)a->function.unit, group);
    group->path_parts = MAX(group->path_parts, 1);
    if (!*one || !*other || strcmp(one, other) == 0)
        group->lacks_paths = true;
    else
        while (strcmp(path_ending(one, group->path_parts), path_ending(other, group->path_parts)) ==
               0)
            group->path_parts++;
}

static void compare_members(struct diff_names *names, struct name_group *group,
                            struct object *object)
{
    for (struct name_member *member = group->members; member; member = member->next)
        if (member->is_clone)
            adopt_clone(member, group->members);
    for (const struct name_member *a = group->members; a; a = a->next) {
        for (const struct name_member *b = a->next; b; b = b->next) {
            if (a->parameters != b->parameters)
                group->by_parameters = true;
            else if (a->function.unit != b->function.unit)
                group->by_unit = true;
            else if (a->function.unit_number != b->function.unit_number)
                compare_paths(names, group, object, a, b);
        }
    }
}

static unsigned number_of(const struct name_member *member, const struct name_member *members)
{
    struct table earlier_units = {0};

    for (const struct name_member *other = members; other; other = other->next)
        if (other->parameters == member->parameters &&
            other->function.unit == member->function.unit &&
            other->function.unit_number < member->function.unit_number)
            table_put(&earlier_units, other->function.unit_number, (void *)other);

    unsigned number = 1 + (unsigned)earlier_units.count;

    table_deinit(&earlier_units);
    return number;
}

static void match_member(struct sampled_symbol *sampled)
{
    const struct name_member *members = sampled->group->members;

    for (const struct name_member *member = members; member; member = member->next) {
        if (member->function.start == sampled->symbol->start && !sampled->symbol->inlined) {
            sampled->parameters = member->parameters;
            sampled->unit = member->function.unit;
            sampled->number = number_of(member, members);
            sampled->has_member = true;
        }
    }
}

/* kallsyms has no file names, and addresses change with each boot, so kernel functions of one name
 * are told apart by size. */
static void compare_unlisted(const struct sampled_symbol *sampled, unsigned side)
{
    const struct symbol *symbol = sampled->symbol;
    struct name_group *group = sampled->group;
    bool in_kernel = symbol->object->kind == OBJECT_KERNEL || symbol->object->kind == OBJECT_MODULE;

    if (sampled->has_member || !in_kernel || symbol->inlined ||
        strcmp(symbol->name, group->name) != 0)
        return;
    if (!group->unlisted[side] || group->unlisted[side]->object != symbol->object)
        group->unlisted[side] = symbol;
    group->by_size |= group->unlisted[side]->size != symbol->size;
}

/* Searches the object's whole symbol table for functions of the same name, since one may have
 * samples in only one of the runs. */
static void read_object(struct diff_names *names, struct sampled_symbol *symbols, unsigned side)
{
    struct object *object = symbols->symbol->object;
    struct symtab_scan scan = {.names = names, .demangles = object_demangles(object)};

    for (struct sampled_symbol *each = symbols; each; each = each->next_in_object) {
        each->group->members = NULL;
        each->group->is_listed = true;
    }
    object_list_functions(object, take_function, &scan);
    for (struct sampled_symbol *each = symbols; each; each = each->next_in_object) {
        if (each->group->is_listed)
            compare_members(names, each->group, object);
        each->group->is_listed = false;
        match_member(each);
        compare_unlisted(each, side);
    }
    vec_deinit(&scan.text);
}

static bool has_stable_name(const struct frame *frame)
{
    return frame->symbol && !frame->symbol->unnamed;
}

void diff_names_add(struct diff_names *names, const struct profile *profile, unsigned side)
{
    struct table by_object = {0};

    vec_each(row, &profile->rows) {
        const struct stack *stack = row->stack;

        for (unsigned i = 0; i <= stack->depth; i++) {
            const struct frame *frame = i < stack->depth ? stack->frames[i] : stack->leaf;

            if (!has_stable_name(frame) || table_get(&names->symbols, (uintptr_t)frame->symbol))
                continue;

            struct sampled_symbol *sampled = add_sampled_symbol(names, frame->symbol, side);

            sampled->next_in_object = table_put(&by_object, frame->symbol->object->id, sampled);
        }
    }
    table_each(slot, &by_object)
        read_object(names, slot->value, side);
    table_deinit(&by_object);
}

void diff_names_deinit(struct diff_names *names)
{
    table_deinit(&names->symbols);
    table_each(slot, &names->groups)
        table_deinit(&((struct name_group *)slot->value)->shared_units);
    table_deinit(&names->groups);
    table_deinit(&names->fingerprints);
    arena_deinit(&names->arena);
}

static uint64_t fingerprint_of(struct diff_names *names, struct object *object)
{
    uint64_t *fingerprint = table_get(&names->fingerprints, (uintptr_t)object);

    if (!fingerprint) {
        fingerprint = arena_new(&names->arena, uint64_t);
        *fingerprint = object_code_fingerprint(object);
        table_add(&names->fingerprints, (uintptr_t)object, fingerprint);
    }
    return *fingerprint;
}

/* Whether the order of linking is the same wherever the group was sampled. */
static bool has_one_build(struct diff_names *names, const struct name_group *group)
{
    struct object *const *files = group->files;

    return !group->by_object &&
           (!files[0] || !files[1] ||
            (fingerprint_of(names, files[0]) &&
             fingerprint_of(names, files[0]) == fingerprint_of(names, files[1])));
}

/* The source file of a static function. Those that can't be paired across the builds get one name,
 * and so are summed. */
static void add_unit(struct diff_names *names, const struct sampled_symbol *sampled,
                     struct buffer *name)
{
    const struct name_group *group = sampled->group;
    const char *unit = sampled->unit;

    if (group->path_parts && !group->lacks_paths && sampled->has_member) {
        const char *path = path_ending(source_path(sampled->symbol->object, sampled->symbol->start),
                                       group->path_parts);

        unit = *path ? intern_clean(names, path, strlen(path)) : unit;
    }
    if ((group->by_unit || group->path_parts) && *unit)
        buffer_printf(name, " (%s)", unit);
    if (!group->lacks_paths || !table_get(&group->shared_units, (uintptr_t)sampled->unit))
        return;
    if (!has_one_build(names, group))
        buffer_add_text(name, " [all of that name]");
    else if (sampled->number > 1)
        buffer_printf(name, " #%u", sampled->number);
}

const void *diff_names_lookup(void *names, const struct frame *frame, struct buffer *name)
{
    /* A name that was made from an address changes with every build. */
    if (!has_stable_name(frame)) {
        const char *object = frame_object_name(frame);

        buffer_printf(name, object[0] == '[' ? "%.*s" : "[%.*s]", (int)stable_object_length(object),
                      object);
        return NULL;
    }

    const struct sampled_symbol *sampled =
        table_get(&((struct diff_names *)names)->symbols, (uintptr_t)frame->symbol);
    const struct name_group *group = sampled->group;

    buffer_printf(name, "%s%s", group->name, group->by_parameters ? sampled->parameters : "");
    add_unit(names, sampled, name);
    if (group->by_size && frame->kernel)
        buffer_printf(name, " (%" PRIu64 " bytes)", sampled->symbol->size);
    return group->by_object ? sampled->object : NULL;
}
