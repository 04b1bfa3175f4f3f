#include "host/rotation/awaited_names.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include "host/perfdata/sample_arrays.h"
#include "host/symbols/image.h"
#include "shared/thread_time.h"

/* Past this many, what was settled is forgotten, and has to be looked up once more. */
enum { SETTLED_ADDRESSES_MAX = 1 << 18 };

static void await(struct table *awaited, const struct table *settled, uint64_t key, unsigned file)
{
    if (!table_get(settled, key) && !table_get(awaited, key))
        table_add(awaited, key, (void *)(uintptr_t)file);
}

static unsigned file_of(const struct table_slot *slot)
{
    return (unsigned)(uintptr_t)slot->value;
}

static void take_kernel_sample(struct awaited_names *names, const struct recording *recording,
                               const struct record *record, unsigned file)
{
    if (record->sample.ip == KERNEL_TIME_ADDRESS)
        return;
    await(&names->addresses, &names->settled_addresses, record->sample.ip, file);
    /* The mark of the kernel's part comes first, and then the sampled address. A caller is named by
     * its call. */
    for (size_t i = 2; i < record->sample.chain_length; i++) {
        uint64_t address = sample_chain_entry(recording, record, i);

        if (address >= (uint64_t)PERF_CONTEXT_MAX)
            break;
        await(&names->addresses, &names->settled_addresses, address - 1, file);
    }
}

/* An agent sends the vDSO of its own word size, and a 64-bit one the 32-bit vDSO too. With stacks
 * or call chains it does so whatever they hold, and else once an address in one was sampled. */
static void await_vdso(struct awaited_names *names, const struct recording *recording,
                       const struct carried_tasks *tasks, const struct record *sample,
                       unsigned file)
{
    const struct closed_range *range = carried_tasks_find_vdso(tasks, sample->pid);

    if (!range || !sample->event)
        return;

    bool is_wide = range->start > UINT32_MAX, agent_is_wide = recording->word_size == 8;
    bool has_callers =
        sample->event->attr.sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
    bool is_hit = range->start <= sample->sample.ip && sample->sample.ip <= range->last;
    struct awaited_vdso *vdso = is_wide == agent_is_wide ? &names->vdso : &names->compat_vdso;

    if ((has_callers || is_hit) && (agent_is_wide || !is_wide) && !vdso->first_file)
        vdso->first_file = file;
}

void awaited_names_take(struct awaited_names *names, const struct recording *recording,
                        const struct carried_tasks *tasks, const struct record *record,
                        unsigned file)
{
    bool in_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;

    if (record->type == PERF_RECORD_SAMPLE)
        await_vdso(names, recording, tasks, record, file);
    if (record->type == PERF_RECORD_SAMPLE && in_kernel && names->names_kernel)
        take_kernel_sample(names, recording, record, file);
    else if (record->type == PERF_RECORD_MMAP && in_kernel && record->mmap.start)
        names->names_kernel = true;
    else if (record->type == PERF_RECORD_MMAP2 && !in_kernel && recording->has_stamps &&
             record->mmap.executable && strcmp(record->mmap.path, "//anon") != 0 &&
             (uint32_t)record->mmap.inode_generation >= STAMP_FIRST)
        await(&names->stamps, &names->settled_stamps, (uint32_t)record->mmap.inode_generation,
              file);
}

static void catch_up(struct awaited_names *names, const struct recording *recording)
{
    names->symbols.later_wins = true;
    for (; names->symbols_seen < recording->kernel_symbols.count; names->symbols_seen++) {
        const struct kernel_symbol *symbol = &recording->kernel_symbols.items[names->symbols_seen];

        symbol_table_add(&names->symbols, (struct symbol_entry){.start = symbol->start,
                                                                .size = symbol->size,
                                                                .name = symbol->name});
    }
    for (; names->stamps_seen < recording->stamped_files.count; names->stamps_seen++) {
        uint32_t stamp = recording->stamped_files.items[names->stamps_seen].stamp;

        table_put(&names->settled_stamps, stamp, names);
        table_remove(&names->stamps, stamp, NULL);
    }
    for (; names->files_seen < recording->files.count; names->files_seen++)
        names->sends_vdso |= strcmp(recording->files.items[names->files_seen].path, "[vdso]") == 0;
    names->sends_vdso |= recording->vdso.count || recording->compat_vdso.count;
}

/* Settles what files up to `last_file` need, and with `symbols` also what that table has. */
static void settle(struct table *awaited, struct table *settled, unsigned last_file,
                   struct symbol_table *symbols)
{
    struct table rest = {0};

    table_each(slot, awaited)
        table_add(file_of(slot) <= last_file || (symbols && symbol_table_find(symbols, slot->key))
                      ? settled
                      : &rest,
                  slot->key, slot->value);
    table_deinit(awaited);
    *awaited = rest;
}

static unsigned first_file_without(const struct awaited_vdso *vdso, const struct buffer *image)
{
    return vdso->first_file && !vdso->is_given_up && !image_is_whole(image->items, image->count)
               ? vdso->first_file
               : UINT_MAX;
}

static void give_up_vdso(struct awaited_vdso *vdso, unsigned last_file)
{
    vdso->is_given_up |= vdso->first_file && vdso->first_file <= last_file;
}

unsigned awaited_names_first_file(struct awaited_names *names, const struct recording *recording)
{
    unsigned first = UINT_MAX;

    catch_up(names, recording);
    if (names->settled_addresses.count > SETTLED_ADDRESSES_MAX) {
        table_deinit(&names->settled_addresses);
        names->settled_addresses = (struct table){0};
    }
    settle(&names->addresses, &names->settled_addresses, 0, &names->symbols);
    table_each(slot, &names->addresses)
        first = file_of(slot) < first ? file_of(slot) : first;
    table_each(slot, &names->stamps)
        first = file_of(slot) < first ? file_of(slot) : first;
    if (names->sends_vdso) {
        first = MIN(first, first_file_without(&names->vdso, &recording->vdso));
        first = MIN(first, first_file_without(&names->compat_vdso, &recording->compat_vdso));
    }
    return first;
}

void awaited_names_give_up(struct awaited_names *names, unsigned file)
{
    settle(&names->addresses, &names->settled_addresses, file, NULL);
    settle(&names->stamps, &names->settled_stamps, file, NULL);
    give_up_vdso(&names->vdso, file);
    give_up_vdso(&names->compat_vdso, file);
}

void awaited_names_deinit(struct awaited_names *names)
{
    table_deinit(&names->addresses);
    table_deinit(&names->stamps);
    table_deinit(&names->settled_addresses);
    table_deinit(&names->settled_stamps);
    vec_deinit(&names->symbols.entries);
}
