#include "host/input/tar.h"

#include "host/base/library.h"

struct tar_library tar;

bool tar_load(struct error *error)
{
#define ROW(name) {"archive_" #name, &tar.archive_##name},
    static const struct library_function functions[] = {TAR_FUNCTIONS(ROW){0}};

    return library_load("libarchive.so.13", functions, error);
}
