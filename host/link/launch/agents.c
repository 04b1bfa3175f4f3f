#include "host/link/launch/agents.h"

#include <fnmatch.h>
#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#include "host/base/memory.h"

/* The first row that fits counts. A 64-bit MIPS or PowerPC kernel runs the 32-bit agent. */
static const struct {
    const char *machine;
    bool big_endian, needs_vfp;
    const char *cpu;
} agents[] = {
    {"aarch64", false, false, "aarch64"},  {"armv[7-9]*", false, true, "armv7"},
    {"armv[5-9]*", false, false, "armv5"}, {"mips*", true, false, "mips"},
    {"mips*", false, false, "mipsel"},     {"ppc*", true, false, "powerpc"},
    {"riscv64", false, false, "riscv64"},  {"x86_64", false, false, "x86_64"},
    {"i686", false, false, "i386"},
};

const char *agents_cpu(const char *machine, bool big_endian, bool has_vfp)
{
    for (size_t i = 0; i < COUNT_OF(agents); i++)
        if (fnmatch(agents[i].machine, machine, 0) == 0 && agents[i].big_endian == big_endian &&
            (has_vfp || !agents[i].needs_vfp))
            return agents[i].cpu;
    return NULL;
}

/* phost is PREFIX/bin/phost or build/host/phost. */
char *agents_find(const char *cpu, struct error *error)
{
    static const char *const folders[] = {"/lib/ptarget", ""};
    char *self = realpath("/proc/self/exe", NULL), *path = NULL;
    const char *prefix = self ? dirname(dirname(self)) : "/usr";

    for (size_t i = 0; i < COUNT_OF(folders) && !path; i++) {
        path = memory_printf("%s%s/%s/ptarget", prefix, folders[i], cpu);
        if (access(path, R_OK) != 0) {
            free(path);
            path = NULL;
        }
    }
    if (!path)
        error_set(error,
                  "the board needs the %s agent, which is not in %s%s; build it with 'make "
                  "ptarget ARCH=%s' and install it, or name one with --agent",
                  cpu, prefix, folders[0], cpu);
    free(self);
    return path;
}
