#include "host/input/evidence.h"

#include <unistd.h>

#include "host/base/memory.h"
#include "host/perfdata/reader.h"

enum { MAPPINGS_MAX = 16, OFFSETS_MAX = 256, CACHED_THREADS = 16 };

/* What was last looked up for a thread. It is valid until a record changes the machine. */
struct sampled_thread {
    uint64_t epoch;
    int32_t pid, tid;
    const struct address_space *space;
    struct placement full[2]; /* Its last mappings of files that need no more samples. */
};

struct evidence {
    struct arena paths;
    struct table files; /* By interned path. */
    struct table seen;  /* Hashes of a file and an offset, and of a file and a mapping. */
    /* While it is being gathered. */
    struct machine *machine;
    struct table by_mapped_path;
    uint64_t epoch;
    struct sampled_thread threads[CACHED_THREADS];
};

static struct file_evidence *file_of(struct evidence *evidence, const struct mapping *mapping)
{
    struct file_evidence *file = table_get(&evidence->by_mapped_path, (uintptr_t)mapping->path);

    if (!file) {
        file = memory_alloc(1, sizeof *file);
        table_add(&evidence->by_mapped_path, (uintptr_t)mapping->path, file);
        table_add(&evidence->files, (uintptr_t)arena_intern(&evidence->paths, mapping->path), file);
    }
    return file;
}

static bool continues(const struct mapping *other, const struct mapping *mapping)
{
    return other && other->path == mapping->path &&
           other->placement.start - other->placement.offset ==
               mapping->placement.start - mapping->placement.offset;
}

/* mprotect() and madvise() split a mapping, and other mappings cut into the gaps between a file's
 * segments. */
static struct placement joined(const struct address_space *space, const struct mapping *mapping)
{
    struct placement whole = mapping->placement;
    uint64_t recorded_length = mapping->recorded_length;
    const struct mapping *other;

    while (whole.start && continues(other = address_space_peek(space, whole.start - 1), mapping)) {
        whole.start = other->placement.start;
        whole.offset = other->placement.offset;
        recorded_length = other->recorded_length;
        whole.length += other->placement.length;
    }
    while (whole.start + whole.length &&
           continues(other = address_space_peek(space, whole.start + whole.length), mapping))
        whole.length += other->placement.length;
    if (recorded_length > whole.length)
        whole.length = recorded_length;
    return whole;
}

static bool is_new(struct evidence *evidence, const struct file_evidence *file, uint64_t first,
                   uint64_t second)
{
    return !table_put(&evidence->seen, hash_mix(hash_mix((uintptr_t)file, first), second),
                      evidence);
}

static void add_sample(struct evidence *evidence, struct file_evidence *file,
                       const struct address_space *space, const struct mapping *mapping,
                       const struct record *record)
{
    uint64_t offset = record->sample.ip - mapping->placement.start + mapping->placement.offset;

    if (!is_new(evidence, file, offset, 0))
        return;
    vec_push(&file->offsets, offset);
    file->has_inode |= mapping->has_inode;

    struct placement whole = joined(space, mapping);

    if (file->mappings.count < MAPPINGS_MAX && is_new(evidence, file, whole.offset, whole.length))
        vec_push(&file->mappings, whole);
}

static inline unsigned holds(const struct placement *placement, uint64_t ip)
{
    return ip - placement->start < placement->length;
}

static inline void take_sample(struct evidence *evidence, const struct record *record)
{
    struct sampled_thread *thread = &evidence->threads[(uint32_t)record->tid % CACHED_THREADS];

    if (thread->epoch != evidence->epoch || thread->tid != record->tid ||
        thread->pid != record->pid)
        *thread = (struct sampled_thread){
            .epoch = evidence->epoch,
            .pid = record->pid,
            .tid = record->tid,
            .space = machine_thread(evidence->machine, record->pid, record->tid)->space};

    /* Both are tested at once, since no CPU can predict which of them holds the address. */
    if (holds(&thread->full[0], record->sample.ip) | holds(&thread->full[1], record->sample.ip))
        return;

    const struct mapping *mapping = address_space_peek(thread->space, record->sample.ip);

    if (!mapping)
        return;

    struct file_evidence *file = file_of(evidence, mapping);

    if (file->offsets.count < OFFSETS_MAX) {
        add_sample(evidence, file, thread->space, mapping, record);
    } else {
        thread->full[1] = thread->full[0];
        thread->full[0] = mapping->placement;
    }
}

static void take_records(void *context, const struct record *records, size_t count)
{
    struct evidence *evidence = context;

    for (const struct record *record = records; record < records + count; record++) {
        if (record->type != PERF_RECORD_SAMPLE) {
            machine_apply(evidence->machine, record);
            evidence->epoch++;
        } else if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER) {
            take_sample(evidence, record);
        }
    }
}

static void skip_malformed(void *context, const struct record *record, bool whole)
{
    (void)context;
    (void)record;
    (void)whole;
}

/* Errors are ignored here, since the main pass over the file reports them. */
static void read_source(struct evidence *evidence, struct byte_source *source, bool may_use_thread)
{
    struct recording recording;
    struct error ignored;

    recording_init(&recording);

    struct perfdata_reader *reader = perfdata_reader_create(source, &recording, &ignored);
    struct resolver *resolver = resolver_create(&(struct resolver_options){0}, &ignored);

    if (reader && resolver) {
        evidence->machine = machine_create(&recording, resolver);
        evidence->epoch = 1;
        perfdata_read(reader,
                      &(struct record_sink){.record = skip_malformed,
                                            .records = take_records,
                                            .context = evidence,
                                            .may_use_thread = may_use_thread,
                                            .is_quick = true},
                      &ignored);
        machine_destroy(evidence->machine);
    }
    resolver_destroy(resolver);
    perfdata_reader_destroy(reader);
    recording_deinit(&recording);
}

struct evidence *evidence_gather(int fd, bool may_use_thread)
{
    struct evidence *evidence = memory_alloc(1, sizeof *evidence);
    struct byte_source source;
    struct error ignored;

    lseek(fd, 0, SEEK_SET);
    if (byte_source_init(&source, fd, "", &ignored))
        read_source(evidence, &source, may_use_thread);
    byte_source_deinit(&source);
    table_deinit(&evidence->by_mapped_path);
    table_deinit(&evidence->seen);
    return evidence;
}

void evidence_destroy(struct evidence *evidence)
{
    if (!evidence)
        return;
    table_each(slot, &evidence->files) {
        struct file_evidence *file = slot->value;

        vec_deinit(&file->mappings);
        vec_deinit(&file->offsets);
        free(file);
    }
    table_deinit(&evidence->files);
    arena_deinit(&evidence->paths);
    free(evidence);
}

const struct file_evidence *evidence_of(struct evidence *evidence, const char *path)
{
    return table_get(&evidence->files, (uintptr_t)arena_intern(&evidence->paths, path));
}
