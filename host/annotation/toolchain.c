#include "host/annotation/toolchain.h"

#include <dirent.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "host/base/memory.h"

#define LLVM_OBJDUMP "llvm-objdump?(-+([0-9.]))"

static int names_objdump(const struct dirent *entry)
{
    return strstr(entry->d_name, "objdump") != NULL;
}

/* In the order of PATH, and by name within a folder. */
static void list_programs(struct objdump_list *programs, struct arena *arena)
{
    char *folders = arena_strdup(arena, getenv("PATH") ? getenv("PATH") : "");

    for (const char *folder; (folder = strsep(&folders, ":"));) {
        struct dirent **entries;
        int count = scandir(folder, &entries, names_objdump, alphasort);

        for (int i = 0; i < count; i++) {
            const char *path = arena_printf(arena, "%s/%s", folder, entries[i]->d_name);

            if (access(path, X_OK) == 0)
                vec_push(programs, path);
            free(entries[i]);
        }
        if (count >= 0)
            free(entries);
    }
}

static bool is_listed(const struct objdump_list *list, const char *name)
{
    vec_each(path, list)
        if (strcmp(basename(*path), name) == 0)
            return true;
    return false;
}

static bool is_native(const struct cpu *cpu)
{
    struct utsname desk;
    const struct cpu *own = uname(&desk) == 0 ? cpu_from_uname(desk.machine) : &cpu_unknown;

    return cpu == own || (cpu == own->compat && own->objdump.reads_compat);
}

void toolchain_find(const struct cpu *cpu, struct objdump_list *found, struct arena *arena)
{
    /* LLVM's objdump knows every CPU. The desk's GNU one knows others only if it was built for
     * them. */
    const char *const native[] = {"objdump", cpu->objdump.program, LLVM_OBJDUMP};
    const char *const foreign[] = {cpu->objdump.program, LLVM_OBJDUMP, "objdump"};
    const char *const *patterns = is_native(cpu) ? native : foreign;
    struct objdump_list programs = {0};

    list_programs(&programs, arena);
    for (size_t i = 0; i < COUNT_OF(native); i++)
        vec_each(path, &programs)
            if (fnmatch(patterns[i], basename(*path), FNM_EXTMATCH) == 0 &&
                !is_listed(found, basename(*path)))
                vec_push(found, *path);
    vec_deinit(&programs);
}
