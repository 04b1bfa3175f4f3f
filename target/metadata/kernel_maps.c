#include "target/metadata/kernel_maps.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shared/sparse.h"
#include "shared/stream/stream.h"
#include "target/keyed_hash.h"
#include "target/link/sender.h"
#include "target/metadata/elf_notes.h"
#include "target/metadata/kallsyms.h"
#include "target/metadata/kernel_hits.h"
#include "target/metadata/synthesize.h"

#define KERNEL_MAP_NAME "[kernel.kallsyms]"

enum { MODULES_MAX = 512, NAME_SIZE = 80 };

/* One loading of a module. */
struct module {
    uint64_t start;
    uint32_t size, name_hash, stamp;
    uint32_t version : 30, is_listed : 1, is_due : 1;
};

/* "virtio 16384 2 virtio_net,virtio_mmio, Live 0xbf000000 (O)" */
struct module_line {
    const char *name;
    bool is_live;
    struct build_id build_id;
    struct module module;
};

static struct kernel_anchor anchor;
static bool kernel_is_due;
static SPARSE struct module modules[MODULES_MAX];
static unsigned module_count;
static uint32_t version;
static struct reader unsent; /* /proc/modules, while any are due. */

/* Each module that comes or goes raises the kernel's count of uevents. */
static int uevents_fd = -1;
static uint64_t uevents;
static bool is_settled; /* No module was half loaded or half removed. */

static void read_build_id(int fd, struct build_id *id)
{
    char notes[1024];
    ssize_t size = fd < 0 ? 0 : read(fd, notes, sizeof notes);

    if (fd >= 0)
        close(fd);
    elf_notes_parse(notes, size < 0 ? 0 : (size_t)size, id);
}

static uint32_t hash_name(const char *name)
{
    return (uint32_t)keyed_hash(0, name, strlen(name));
}

/* A module that is loaded again in the same place has a new folder in /sys, or a new build-id. */
static uint32_t stamp_of(const struct module_line *line)
{
    int fd = file_open("/sys/module/%s", line->name);
    struct stat folder = {0};
    uint64_t hash = keyed_hash(line->module.start, line->name, strlen(line->name));

    if (fd >= 0) {
        fstat(fd, &folder);
        close(fd);
    }
    hash = keyed_hash(hash + folder.st_ino, &line->build_id, sizeof line->build_id);
    return (uint32_t)hash | STAMP_FIRST;
}

/* Skips those whose address is hidden. */
static bool read_module(struct reader *reader, struct module_line *line)
{
    for (char *text; (text = reader_line(reader));) {
        struct module *module = &line->module;

        *line = (struct module_line){.name = text_take_word(&text)};
        module->size = (uint32_t)text_take_number(&text, 10);
        text_take_word(&text);
        text_take_word(&text);
        line->is_live = strcmp(text_take_word(&text), "Live") == 0;
        text_take_number(&text, 10); /* The "0x". */
        module->start = text_take_number(&text, 16);
        if (!module->start)
            continue;
        read_build_id(file_open("/sys/module/%s/notes/.note.gnu.build-id", line->name),
                      &line->build_id);
        module->name_hash = hash_name(line->name);
        module->stamp = stamp_of(line);
        return true;
    }
    return false;
}

static struct module *find_module(uint32_t stamp)
{
    for (struct module *module = modules; module < modules + module_count; module++)
        if (module->stamp == stamp)
            return module;
    return NULL;
}

/* Nothing says where the kernel's code ends, and a module's size includes data that may lie
 * elsewhere. So each is cut off where the next module starts. */
static uint64_t size_before_next(uint64_t start, uint64_t size)
{
    for (const struct module *module = modules; module < modules + module_count; module++)
        if (module->is_listed && module->start > start && module->start - start < size)
            size = module->start - start;
    return size;
}

static struct mapping_record kernel_mapping(uint32_t type, uint64_t start, uint64_t size)
{
    return (struct mapping_record){.header = {type, PERF_RECORD_MISC_KERNEL, 0},
                                   .process = UINT32_MAX,
                                   .start = start,
                                   .size = size_before_next(start, size)};
}

/* Returns how many. */
static unsigned unmap_unlisted(void)
{
    unsigned kept = 0, before = module_count;

    for (const struct module *module = modules; module < modules + module_count; module++) {
        struct mapping_record hole = kernel_mapping(PERF_RECORD_MMAP, module->start, module->size);

        if (module->is_listed)
            continue;
        hole.header.misc |= PERF_RECORD_MISC_MMAP_DATA;
        synthesize_record(&hole, UNKNOWN_MAPPING_NAME);
        kernel_hits_forget(hole.start, hole.start + hole.size);
    }
    for (unsigned i = 0; i < before; i++)
        if (modules[i].is_listed)
            modules[kept++] = modules[i];
    module_count = kept;
    return before - kept;
}

/* Returns how many are new. */
static unsigned list_modules(void)
{
    struct reader reader = {0};
    struct module_line line;
    unsigned before = module_count;

    for (unsigned i = 0; i < module_count; i++)
        modules[i].is_listed = false;
    is_settled = true;
    reader_open(&reader, "/proc/modules");
    while (read_module(&reader, &line)) {
        struct module *module = find_module(line.module.stamp);

        if (!module && module_count < MODULES_MAX) {
            module = &modules[module_count++];
            *module = line.module;
            module->version = version + 1;
            module->is_due = true;
        }
        if (module)
            module->is_listed = true;
        is_settled &= line.is_live;
    }
    return module_count - before;
}

/* How many there have been since the last call; UINT32_MAX if there is no telling. */
static uint64_t count_uevents(void)
{
    char digits[24] = "", *text = digits;
    uint64_t before = uevents;

    if (pread(uevents_fd, digits, sizeof digits - 1, 0) <= 0)
        return UINT32_MAX;
    uevents = text_take_number(&text, 10);
    return uevents - before;
}

bool kernel_maps_check(void)
{
    uint64_t events = count_uevents();
    unsigned came, went;

    if (!events && is_settled)
        return false;
    came = list_modules();
    went = unmap_unlisted();
    if (!came && !went)
        return false;
    version++;
    sender_modules_changed();
    reader_open(&unsent, "/proc/modules");
    /* The samples that wait are a new module's only if no other one can have been in its place. */
    if (!went && events <= came + 1)
        while (kernel_maps_step())
            ;
    return came;
}

const char *kernel_maps_init(void)
{
    if (uevents_fd >= 0)
        close(uevents_fd);
    uevents_fd = kernel.open_file("/sys/kernel/uevent_seqnum");
    count_uevents();
    module_count = 0;
    list_modules();
    version++;
    return kallsyms_find_anchor(&anchor);
}

uint64_t kernel_maps_anchor(void)
{
    return anchor.address;
}

uint32_t kernel_maps_version(void)
{
    return version;
}

uint32_t kernel_maps_stamp(const char *module, uint32_t since)
{
    uint32_t name_hash = hash_name(module);

    for (unsigned i = 0; i < module_count; i++)
        if (modules[i].name_hash == name_hash && modules[i].version <= since)
            return modules[i].stamp;
    return STAMP_NONE;
}

void kernel_maps_restart(void)
{
    kernel_is_due = true;
    for (unsigned i = 0; i < module_count; i++)
        modules[i].is_due = true;
    reader_open(&unsent, "/proc/modules");
}

static void send_kernel(void)
{
    uint64_t start = anchor.address;
    /* With a hidden anchor all is 0, which readers take for the whole address space. */
    uint64_t size = start == 0 ? 0 : (start >> 32 ? UINT64_MAX : UINT32_MAX) - start;
    struct mapping_record record = kernel_mapping(PERF_RECORD_MMAP, start, size);
    char name[NAME_SIZE];
    struct build_id id;

    record.offset = start;
    synthesize_record(&record, say_into(name, sizeof name, KERNEL_MAP_NAME "%s", anchor.name));
    read_build_id(kernel.open_file("/sys/kernel/notes"), &id);
    if (id.size)
        sender_build_id(KERNEL_MAP_NAME, &id, true);
}

static void send_module(const struct module_line *line)
{
    const struct module *module = &line->module;
    struct mapping_record record = kernel_mapping(PERF_RECORD_MMAP2, module->start, module->size);
    char name[NAME_SIZE];
    struct sent_file file = {say_into(name, sizeof name, "[%s]", line->name),
                             .stamp = module->stamp, .identity.build_id = line->build_id};

    if (line->build_id.size)
        sender_file(&file);
    record.generation = module->stamp;
    record.protection = PROT_READ | PROT_EXEC;
    synthesize_record(&record, name);
}

bool kernel_maps_step(void)
{
    struct module_line line;
    struct module *module;

    if (kernel_is_due) {
        kernel_is_due = false;
        send_kernel();
        return true;
    }
    if (!read_module(&unsent, &line))
        return false;
    module = find_module(line.module.stamp);
    if (module && module->is_due) {
        module->is_due = false;
        send_module(&line);
    }
    return true;
}
