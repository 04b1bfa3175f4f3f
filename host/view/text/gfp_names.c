#include "host/view/text/gfp_names.h"

#include <inttypes.h>

#include "host/base/memory.h"
#include "host/base/words.h"

/* The kernel's names without "GFP_" and the underscores before that, in the order of the alphabet.
 * A flag that isn't here keeps that much of its name. */
static const char *const abbreviations[][2] = {
    {"ACCOUNT", "AC"},
    {"ATOMIC", "A"},
    {"COMP", "C"},
    {"DIRECT_RECLAIM", "DR"},
    {"DMA", "D"},
    {"DMA32", "D32"},
    {"FS", "F"},
    {"HARDWALL", "HW"},
    {"HIGH", "H"},
    {"HIGHMEM", "HM"},
    {"HIGHUSER", "HU"},
    {"HIGHUSER_MOVABLE", "HUM"},
    {"IO", "I"},
    {"KERNEL", "K"},
    {"KERNEL_ACCOUNT", "KAC"},
    {"KSWAPD_RECLAIM", "KR"},
    {"MEMALLOC", "MA"},
    {"MOVABLE", "M"},
    {"NOFAIL", "NF"},
    {"NOFS", "NF"},
    {"NOIO", "NI"},
    {"NOMEMALLOC", "NMA"},
    {"NORETRY", "NR"},
    {"NOWAIT", "NW"},
    {"NOWARN", "NWR"},
    {"RECLAIM", "R"},
    {"RECLAIMABLE", "RC"},
    {"RETRY_MAYFAIL", "R"},
    {"THISNODE", "TN"},
    {"TRANSHUGE", "THP"},
    {"TRANSHUGE_LIGHT", "THL"},
    {"USER", "U"},
    {"WRITE", "WR"},
    {"ZERO", "Z"},
};

static void add_brief(struct buffer *out, const char *name, size_t length)
{
    size_t prefix = strspn(name, "_");

    prefix = strncmp(name + prefix, "GFP_", 4) == 0 ? prefix + 4 : 0;
    /* This is the only name that a single flag and a set of them share. */
    if (word_is("__GFP_ATOMIC", name, length))
        vec_push(out, '_');
    for (size_t i = 0; i < COUNT_OF(abbreviations); i++) {
        if (word_is(abbreviations[i][0], name + prefix, length - prefix)) {
            buffer_add_text(out, abbreviations[i][1]);
            return;
        }
    }
    buffer_add(out, name + prefix, length - prefix);
}

void gfp_names_note(struct gfp_names *names, struct kmem_reader *reader,
                    const struct record *sample, uint32_t flags)
{
    if (table_get(&names->index, flags))
        return;

    struct gfp_name *name = arena_new(&names->arena, struct gfp_name);
    struct buffer text = {0};

    kmem_name_flags(reader, &text, sample);
    name->flags = flags;
    name->full = arena_strdup(&names->arena, buffer_text(&text));
    text.count = 0;
    for (const char *at = name->full; *at;) {
        size_t length = strcspn(at, "|");

        add_brief(&text, at, length);
        at += length;
        if (*at)
            vec_push(&text, *at++);
    }
    name->brief = arena_strdup(&names->arena, buffer_text(&text));
    names->widest = text.count > names->widest ? text.count : names->widest;
    table_add(&names->index, flags, name);
    vec_push(&names->list, name);
    vec_deinit(&text);
}

const char *gfp_names_brief(const struct gfp_names *names, uint32_t flags)
{
    const struct gfp_name *name = table_get(&names->index, flags);

    return name ? name->brief : "";
}

static int compare_names(const void *left, const void *right)
{
    uint32_t a = (*(struct gfp_name *const *)left)->flags;
    uint32_t b = (*(struct gfp_name *const *)right)->flags;

    return (a > b) - (a < b);
}

void gfp_names_print(struct buffer *out, struct gfp_names *names)
{
    vec_sort(&names->list, compare_names);
    buffer_add_text(out, "#\n# GFP flags\n# ---------\n");
    vec_each(name, &names->list)
        buffer_printf(out, "# %08" PRIx32 ": %*s: %s\n", (*name)->flags, (int)names->widest,
                      (*name)->brief, (*name)->full);
}

void gfp_names_deinit(struct gfp_names *names)
{
    vec_deinit(&names->list);
    table_deinit(&names->index);
    arena_deinit(&names->arena);
}
