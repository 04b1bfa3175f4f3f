#include "host/base/library.h"

#include <dlfcn.h>
#include <string.h>

bool library_load(const char *soname, const struct library_function *functions, struct error *error)
{
    void *library = dlopen(soname, RTLD_NOW | RTLD_LOCAL);

    if (!library)
        return error_set(error, "%s; install that library", dlerror());
    for (; functions->name; functions++) {
        void *address = dlsym(library, functions->name);

        if (!address)
            return error_set(error, "%s; install a newer %s", dlerror(), soname);
        memcpy(functions->pointer, &address, sizeof address);
    }
    return true;
}
