/* Why an object's addresses may have no name, and what the user can do. */
#include "host/symbols/state.h"

static const char *kernel_problem(struct object_state *state, struct arena *arena)
{
    const struct kernel_names *kernel = &state->resolver->kernel;
    const char *fix =
        state->module ? "give --kallsyms a copy of the board's /proc/kallsyms from the same "
                        "boot, or --symfs a root with the module"
                      : "give --kallsyms a copy of the board's /proc/kallsyms, or -k its vmlinux";
    const char *cause = "the recording has no kernel symbols for it";

    /* A vmlinux alone may not do, since nothing says where it was loaded. */
    if (!state->module && !kernel->anchor_address)
        fix = "give --kallsyms a copy of the board's /proc/kallsyms from the same boot, or record "
              "as root with kernel.kptr_restrict=0";
    if (state->stamp && !state->rejected)
        return "the module was removed before the agent had read its symbols, or has none there; "
               "give --symfs a root with its .ko file";
    if (kallsyms_table(&kernel->listed, state->module ? state->module : "") &&
        !(state->module && kernel->listed_slide))
        cause = "--kallsyms has no function there";
    else if (state->rejected)
        cause = state->rejected;
    else if (kernel->listed_wrong)
        cause = "--kallsyms is of another kernel";
    else if (!kernel->anchor_address && !state->module)
        cause = "the recording has no kernel addresses, as under kernel.kptr_restrict";
    return arena_printf(arena, "%s; %s", cause, fix);
}

static const char *file_problem(struct object_state *state, struct arena *arena)
{
    const struct object *object = &state->object;

    if (state->image && state->image->is_zip)
        return "it is a zip, and what was mapped from it is no ELF file that it stores "
               "uncompressed";
    if (state->image && state->rejected_debug)
        return arena_printf(arena, "stripped, and %s; give this build's debug file with --symfs",
                            state->rejected_debug);
    if (state->image)
        return "stripped; add a --symfs root with its debug file or an unstripped copy";
    if (object->kind == OBJECT_VDSO)
        return "the recording doesn't hold the board's vDSO; record with ptarget, or give "
               "--buildid-dir perf's cache from the board";
    if (object->identity.is_gone)
        return arena_printf(arena,
                            "the recording doesn't show which file %s was: it was replaced, or out "
                            "of reach when the agent looked; record again with it left in place, "
                            "and the program running for over 0.1 s",
                            object->path);
    if (*object->path == '[')
        return "the kernel provides this code, and no file has names for it";
    if (state->rejected)
        return arena_printf(arena, "%s; point --symfs at the image that the board runs",
                            state->rejected);
    if (state->resolver->options.archive)
        return arena_printf(arena, "%s is not in the archive; add a --symfs root that has it",
                            object->path);
    return arena_printf(arena,
                        "%s %s; point --symfs at the board's root file system, or "
                        "receive with --fetch",
                        object->path,
                        state->resolver->options.symfs.count ? "is in no --symfs root"
                                                             : "isn't on this machine");
}

static const char *jit_problem(const struct object_state *state, struct arena *arena)
{
    return arena_printf(arena,
                        "%s; have the JIT compiler write /tmp/perf-%s.map while ptarget records, "
                        "or copy that into a --symfs root",
                        state->rejected ? state->rejected : "code made at run time",
                        state->pid ? arena_printf(arena, "%d", state->pid) : "PID");
}

/* The kernel's recorded symbols go before a file's, and need no check. */
bool object_is_unchecked(struct object *object)
{
    const struct object_state *state = object_state(object);
    bool from_file = object->kind == OBJECT_FILE ||
                     (object->kind == OBJECT_KERNEL && state->resolver->options.vmlinux) ||
                     ((object->kind == OBJECT_KERNEL || object->kind == OBJECT_MODULE) &&
                      !kernel_has_names(state));

    return from_file && !identity_is_known(&object->identity) && object_image(object);
}

void resolver_list_unchecked(struct resolver *resolver, object_list *objects)
{
    table_each(slot, &resolver->objects) {
        struct object_state *state = slot->value;

        if (state->image && object_is_unchecked(&state->object))
            vec_push(objects, &state->object);
    }
}

const char *object_problem(struct object *object)
{
    struct object_state *state = object_state(object);
    struct arena *arena = &state->resolver->arena;

    object_table(state);
    if (state->complete && !state->image && state->debug)
        return arena_printf(
            arena, "only the debug file of %s was found; add a --symfs root with the file itself",
            object->path);
    if (state->complete)
        return NULL;
    switch (object->kind) {
    case OBJECT_KERNEL:
    case OBJECT_MODULE:
        return kernel_problem(state, arena);
    case OBJECT_ANONYMOUS:
        return jit_problem(state, arena);
    default:
        return file_problem(state, arena);
    }
}
