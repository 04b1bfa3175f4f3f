#include "host/link/launch/agents.h"

#include <elf.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#include "host/base/cpu.h"
#include "host/base/memory.h"
#include "shared/bytes.h"

const char *agents_cpu(const char *machine, bool big_endian, bool has_fpu)
{
    for (size_t i = 0; i < cpu_table_count; i++) {
        const struct cpu_agent *agents = cpu_table[i]->agents;

        for (size_t k = 0; k < CPU_ALTERNATIVES_MAX && agents[k].name; k++)
            if (fnmatch(agents[k].uname, machine, 0) == 0 && agents[k].big_endian == big_endian &&
                (has_fpu || !agents[k].needs_fpu))
                return agents[k].name;
    }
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

void agents_mark_nan2008(uint8_t *file, size_t size)
{
    if (size < sizeof(Elf32_Ehdr) || file[EI_CLASS] != ELFCLASS32)
        return;

    bool big_endian = file[EI_DATA] == ELFDATA2MSB;
    uint8_t *flags = file + offsetof(Elf32_Ehdr, e_flags);

    if (bytes_u16(file + offsetof(Elf32_Ehdr, e_machine), big_endian) == EM_MIPS)
        bytes_store(flags, bytes_u32(flags, big_endian) | EF_MIPS_NAN2008, 4, big_endian);
}
