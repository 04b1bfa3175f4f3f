/* Where Buildroot, Yocto and OpenWrt keep things. All patterns are glob(3)'s, with braces. */
#pragma once

/* Folders with sources. A path in the debug information has to start with `prefix`, and the rest of
 * it is looked for there. With a NULL prefix any leading folders are dropped, since the build may
 * have run in a container, or been moved since. */
struct source_layout {
    const char *pattern, *prefix;
};

struct build_layout {
    const char *name;
    const char *outputs; /* The output folder, from the folder that the user gives. */
    /* The rest are from the output folder. It is one only if each of `marks` matches. */
    const char *marks[2];
    const char *roots;    /* Folders that are laid out as the board is. */
    const char *packages; /* Files, and folders in which unstripped files lie anywhere. */
    struct source_layout sources[3];

    const char *signs[2]; /* Either one in /etc/os-release shows that a root is of this system. */
    const char *usual_output;
    const char *programs_at, *kernel_at; /* For the user. */
    const char *how_to_keep;
};

/* Ends with a zeroed one. */
extern const struct build_layout build_layouts[];
