/* Which mappings no file stands behind, by the names that kernels give them. */
#pragma once

#include <stdbool.h>
#include <string.h>

static inline bool mapping_is_anonymous(const char *path)
{
    static const char *const starts[] = {"//anon", "/dev/zero", "/anon_hugepage", "[heap]",
                                         "[stack", "/SYSV",     "/memfd:",        "[anon"};

    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (strncmp(path, starts[i], strlen(starts[i])) == 0)
            return true;
    return !*path;
}
