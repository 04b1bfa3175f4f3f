/* Tells the user where the system that built the board's files keeps them unstripped. */
#include "host/base/memory.h"
#include "host/symbols/state.h"

/* Yocto's is the deepest: tmp/work/MACHINE/IMAGE/VERSION/rootfs. */
enum { ROOT_DEPTH_MAX = 5 };

static void describe_places(const struct build_layout *layout, const char *output,
                            struct buffer *text)
{
    buffer_printf(text, "%s keeps unstripped files in %s/%s, and vmlinux in %s/%s", layout->name,
                  output, layout->programs_at, output, layout->kernel_at);
}

static bool has_root(struct build_tree *tree, const char *real_root)
{
    path_list roots = {0};
    bool has = false;

    build_tree_expand(tree, tree->layout->roots, &roots);
    vec_each(root, &roots)
        has |= strcmp(*root, real_root) == 0;
    vec_deinit(&roots);
    return has;
}

/* For a root that is only a part of a build, such as Buildroot's output/target. */
static bool describe_enclosing_build(const struct symfs_root *root, struct buffer *text)
{
    char *real_root = *root->folder && !root->packed ? realpath(root->folder, NULL) : NULL;
    build_tree_list trees = {0};
    bool found = false;

    if (!real_root)
        return false;

    char *folder = memory_strdup(real_root);

    for (unsigned i = 0; i < ROOT_DEPTH_MAX && strrchr(folder, '/'); i++) {
        *strrchr(folder, '/') = '\0';
        build_tree_detect(folder, &trees);
    }
    vec_each(tree, &trees) {
        if (!found && (found = has_root(*tree, real_root))) {
            describe_places((*tree)->layout, (*tree)->output, text);
            buffer_printf(text, "; give --symfs %s", (*tree)->output);
        }
        build_tree_destroy(*tree);
    }
    vec_deinit(&trees);
    free(folder);
    free(real_root);
    return found;
}

static const struct build_layout *layout_signed_in(const struct mapped_file *release)
{
    for (const struct build_layout *layout = build_layouts; layout->name; layout++)
        for (size_t i = 0; i < COUNT_OF(layout->signs); i++)
            if (memmem(release->bytes, release->size, layout->signs[i], strlen(layout->signs[i])))
                return layout;
    return NULL;
}

static bool describe_by_os_release(const struct symfs_root *root, struct buffer *text)
{
    char *path = root_resolve(root, "/etc/os-release") ?: root_resolve(root, "/usr/lib/os-release");
    const struct build_layout *layout = NULL;
    struct mapped_file release;
    struct error ignored;

    if (path && file_map(&release, path, &ignored)) {
        layout = layout_signed_in(&release);
        file_unmap(&release);
    }
    free(path);
    if (layout) {
        describe_places(layout, layout->usual_output, text);
        buffer_add_text(text, "; give --symfs the top of that build");
    }
    return layout;
}

void resolver_describe_build(const struct resolver *resolver, struct buffer *text)
{
    if (resolver->trees.count) {
        const struct build_tree *tree = resolver->trees.items[0];

        describe_places(tree->layout, tree->output, text);
        buffer_printf(text, ", but none there fits; %s", tree->layout->how_to_keep);
        return;
    }
    vec_each(root, &resolver->roots)
        if (describe_enclosing_build(root, text) || describe_by_os_release(root, text))
            return;
    buffer_add_text(text, "--symfs also takes the top of a Buildroot, Yocto or OpenWrt build");
    if (!debuginfod_is_on(&resolver->debuginfod))
        buffer_add_text(text, ", and DEBUGINFOD_URLS may name a server");
}
