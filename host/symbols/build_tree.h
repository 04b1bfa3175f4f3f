/* The output of a Buildroot, Yocto or OpenWrt build on the desk. It only suggests files: whoever
 * asks must check that one is the build that ran. */
#pragma once

#include "host/base/arena.h"
#include "host/base/vec.h"
#include "host/symbols/build_layouts.h"
#include "host/symbols/image.h"

typedef VEC(const char *) path_list;

struct build_tree {
    const struct build_layout *layout;
    const char *output;
    struct arena arena; /* Owns every path that is handed out. */

    /* Each index is made when it is first needed. */
    bool names_listed, headers_read;
    path_list files;
    struct table by_name, by_header; /* To path_lists. */
};

typedef VEC(struct build_tree *) build_tree_list;

/* Adds the builds whose top or output folder this is. */
void build_tree_detect(const char *folder, build_tree_list *trees);
void build_tree_destroy(struct build_tree *tree);

/* Adds what a pattern of the layout matches. */
void build_tree_expand(struct build_tree *tree, const char *pattern, path_list *paths);
/* The files that may have been installed under this name, as libfoo.so.1.2 or foo_unstripped are
 * as libfoo.so.1 or foo. NULL if there are none. */
const path_list *build_tree_by_name(struct build_tree *tree, const char *name);
/* The programs of any name that have this one's CPU and entry point, or NULL. */
const path_list *build_tree_by_header(struct build_tree *tree, const struct image *image);
