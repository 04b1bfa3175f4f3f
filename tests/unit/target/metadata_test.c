/* What the agent tells the desk about a fake board. The sender here only keeps a log. */
#include "tests/unit/target/fake_kernel.h"

#include <elf.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shared/thread_time.h"
#include "target/auxv.h"
#include "target/link/flight_recorder.h"
#include "target/link/sender.h"
#include "target/metadata/elf_notes.h"
#include "target/metadata/held_tasks.h"
#include "target/metadata/identities.h"
#include "target/metadata/jit_maps.h"
#include "target/metadata/kernel_symbols.h"
#include "target/metadata/mapped_file.h"
#include "target/metadata/metadata.h"
#include "target/metadata/synthesize.h"
#include "target/metadata/tasks.h"
#include "target/metadata/tracking.h"
#include "target/sources/sources.h"

static char sent[1 << 20];
static size_t sent_size;
static bool has_room, needs_vdso;
static int jit_lines_left;
static const void *board_vdso;
static void (*prepare_sample)(uint32_t process, uint64_t time);

#define LOG(...) \
    (sent_size += (size_t)snprintf(sent + sent_size, sizeof sent - sent_size, __VA_ARGS__))

bool sender_has_room(void)
{
    return has_room;
}

bool sender_has_room_for_jit(void)
{
    return jit_lines_left > 0;
}

bool sender_take_forgotten(uint32_t process)
{
    (void)process;
    return false;
}

bool sender_is_behind(void)
{
    return true;
}

void sender_call_before_samples(void (*prepare)(uint32_t process, uint64_t time))
{
    prepare_sample = prepare;
}

bool sender_record(const struct perf_event_header *record, int event)
{
    const struct mapping_record *mapping = (const void *)record;
    const char *name = (const char *)record + record_name_offset(record->type);

    assert_true(has_room && event == NOT_A_SAMPLE && record->size % 8 == 0);
    if (record->type == PERF_RECORD_COMM)
        LOG("comm %u %u %s\n", mapping->process, mapping->thread, name);
    else
        LOG("map %d %llx+%llx@%llx %s\n", (int)mapping->process, (unsigned long long)mapping->start,
            (unsigned long long)mapping->size, (unsigned long long)mapping->offset, name);
    return true;
}

void sender_build_id(const char *path, const struct build_id *build_id, bool is_kernel)
{
    LOG("%s %s %.*s\n", is_kernel ? "id" : "user's id", path, build_id->size,
        (const char *)build_id->bytes);
}

void sender_change(const struct perf_event_header *record)
{
    const struct task_record *task = (const void *)record;
    const uint64_t *time = (const void *)((const char *)record + record->size - sizeof *time);

    if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT)
        LOG("%s %u at %u\n", record->type == PERF_RECORD_FORK ? "fork" : "exit", task->process,
            (unsigned)*time);
    else
        sender_record(record, NOT_A_SAMPLE);
}

void sender_jit_function(const struct jit_function *function)
{
    jit_lines_left--;
    LOG("jit %s\n", function->name);
}

void sender_modules_changed(void)
{
    LOG("modules changed\n");
}

void sender_gap(void)
{
    LOG("gap\n");
}

void sender_file(const struct sent_file *file)
{
    sender_build_id(file->path, &file->identity.build_id, true);
}

void sender_kernel_symbol(const struct kernel_symbol *symbol)
{
    LOG("%llx+%llx %s %s\n", (unsigned long long)symbol->start, (unsigned long long)symbol->size,
        symbol->name, symbol->module);
}

const void *auxv_address(unsigned long type)
{
    static const uint8_t random_bytes[16];

    return type == AT_SYSINFO_EHDR ? board_vdso : random_bytes;
}

bool sender_needs_vdso(void)
{
    return needs_vdso;
}

void sender_vdso(enum message_type type, size_t offset, const void *bytes, size_t size)
{
    assert_int_equal(type, MESSAGE_VDSO);
    assert_true(size <= 4096 && (offset > 0 || memcmp(bytes, ELFMAG, SELFMAG) == 0));
    LOG("vdso %zu+%zu\n", offset, size);
}

void sender_tracepoint_format(unsigned event, const char *system, size_t offset, const char *text,
                              size_t size)
{
    LOG("format %u %s %zu+%zu %c\n", event, system, offset, size, *text);
}

static struct event_list events;
static struct targets targets;

static const struct note {
    Elf32_Nhdr header;
    char name[4], id[8];
} note = {{4, 8, NT_GNU_BUILD_ID}, "GNU", "abcdefgh"};

static const char *describe(enum metadata_need need)
{
    sent[sent_size = 0] = '\0';
    while (metadata_slice(need) == METADATA_HAS_MORE)
        ;
    return sent;
}

static const char *begin(enum target_kind kind, const char *event)
{
    memset(&events, 0, sizeof events);
    assert_true(event_list_parse(&events, event));
    targets.kind = kind;
    has_room = true;
    metadata_begin(&events, &targets);
    return describe(METADATA_WHEN_DUE);
}

/* As on ARM, the modules lie below the kernel. */
static void fake_small_kernel(void)
{
    fake_file("/proc/kallsyms", "00000000 A absolute\n"
                                "c0100000 T _stext\n"
                                "c0100100 W weak_alias\n"
                                "c0100100 T __memcpy\n"
                                "c0100100 T memcpy\n"
                                "c0100140 t $d\n"
                                "c0100200 t never_hit\n"
                                "c0100300 t last\n"
                                "c0100400 D data\n"
                                "c0100500 B end\n"
                                "bf000200 t second\t[small]\n"
                                "bf000000 t first\t[small]\n"
                                "bf000300 d table\t[small]\n"
                                "bf004000 t other\t[large]\n");
    fake_file("/proc/modules", "large 8192 0 - Live 0xbf004000 (O)\n"
                               "small 32768 1 large, Live 0xbf000000\n");
    fake_bytes("/sys/kernel/notes", &note, sizeof note);
    fake_bytes("/sys/module/small/notes/.note.gnu.build-id", &note, sizeof note);
}

TEST(the_kernel_and_its_modules_get_mappings_that_do_not_overlap)
{
    fake_small_kernel();
    assert_string_equal(begin(TARGET_COMMAND, "cs"),
                        "map -1 c0100000+3fefffff@c0100000 [kernel.kallsyms]_stext\n"
                        "id [kernel.kallsyms] abcdefgh\n"
                        "map -1 bf004000+2000@0 [large]\n"
                        "id [small] abcdefgh\n"
                        "map -1 bf000000+4000@0 [small]\n");
    assert_string_equal(begin(TARGET_COMMAND, "cycles:u"), "");
}

TEST(only_symbols_that_were_hit_are_sent_and_only_once)
{
    static const uint64_t hits[] = {0xc0100150, 0xc0100104, 0xc01003ff,
                                    0xc0100410, 0xbf000010, 0xbf000310};
    static const char expected[] = "c0100100+100 memcpy \n"
                                   "c0100300+100 last \n"
                                   "bf000000+200 first small\n";

    fake_small_kernel();
    begin(TARGET_COMMAND, "cs");
    for (size_t i = 0; i < sizeof hits / sizeof *hits; i++)
        kernel_symbols_hit(hits[i]);
    assert_string_equal(describe(METADATA_WHEN_DUE), "");
    fake.clock += 2 * SECOND;
    assert_string_equal(describe(METADATA_WHEN_DUE), expected);

    fake.counted_file = "/proc/kallsyms";
    kernel_symbols_hit(0xc0100108);
    kernel_symbols_hit(0xc0100410);
    assert_string_equal(describe(METADATA_EVERYTHING), "");
    assert_int_equal(fake.files_opened, 0);

    metadata_resend(true);
    assert_contains(describe(METADATA_EVERYTHING), expected);
}

static void note_kernel_sample(uint64_t address)
{
    const struct sample_start sample = {
        {PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, sizeof sample}, .ip = address};

    metadata_note_sample(&sample.header, &events.items[0].attr, 1);
}

/* Under a 32-bit kernel, that address can't be told from the kernel's own by its top bit. */
TEST(the_address_that_stands_for_the_kernel_is_not_looked_up)
{
    fake_small_kernel();
    begin(TARGET_COMMAND, "cs");
    describe(METADATA_EVERYTHING);
    fake.counted_file = "/proc/kallsyms";
    note_kernel_sample(KERNEL_TIME_ADDRESS);
    assert_string_equal(describe(METADATA_EVERYTHING), "");
    assert_int_equal(fake.files_opened, 0);

    note_kernel_sample(0xc0100104);
    assert_string_equal(describe(METADATA_EVERYTHING), "c0100100+100 memcpy \n");
    assert_int_not_equal(fake.files_opened, 0);
}

TEST(thousands_of_hits_are_all_named)
{
    enum { FUNCTIONS = 9000, IN_MODULE = 300 };
    static char table[(FUNCTIONS + IN_MODULE + 2) * 40];
    char *at = table + sprintf(table, "ffffffff81000000 T _text\n");
    unsigned named = 0;

    for (unsigned i = 1; i <= FUNCTIONS + 1; i++)
        at += sprintf(at, "ffffffff81%04x00 t f%u\n", i, i);
    for (unsigned i = 0; i < IN_MODULE; i++)
        at += sprintf(at, "ffffffffa0%04x00 t m%u\t[m]\n", i * 7 % IN_MODULE, i);
    fake_file("/proc/kallsyms", table);
    fake_file("/proc/modules", "m 81920 0 - Live 0xffffffffa0000000\n");
    begin(TARGET_COMMAND, "cs");
    for (unsigned i = 0; i < FUNCTIONS + IN_MODULE; i++) {
        uint64_t address = i < IN_MODULE ? 0xffffffffa0000000 + 256 * i
                                         : 0xffffffff81000100 + 256 * (i * 11 % FUNCTIONS);

        kernel_symbols_hit(address + 8);
        if (i % 500 && i != FUNCTIONS + IN_MODULE - 1)
            continue;
        for (const char *line = describe(i % 500 ? METADATA_EVERYTHING : METADATA_WHEN_DUE); *line;
             line++)
            named += *line == '\n';
    }
    assert_int_equal(named, FUNCTIONS + IN_MODULE);
}

TEST(a_thousand_hits_in_modules_take_one_pass)
{
    enum { FUNCTIONS = 250, HITS_IN_EACH = 4 };
    static char table[(FUNCTIONS + 2) * 40];
    char *at = table + sprintf(table, "c0100000 T _stext\n"), line[32];

    for (unsigned i = 0; i <= FUNCTIONS; i++) {
        unsigned number = i * 7 % (FUNCTIONS + 1);

        at += sprintf(at, "bf%04x00 t m%u\t[m]\n", number, number);
    }
    fake_file("/proc/kallsyms", table);
    fake_file("/proc/modules", "m 81920 0 - Live 0xbf000000\n");
    begin(TARGET_COMMAND, "cs");
    for (unsigned i = 0; i < FUNCTIONS * HITS_IN_EACH; i++)
        kernel_symbols_hit(0xbf000000 + i * (256 / HITS_IN_EACH));
    fake.counted_file = "/proc/kallsyms";
    describe(METADATA_EVERYTHING);
    assert_int_equal(fake.files_opened, 1);

    size_t size = 0;

    for (unsigned i = 0; i < FUNCTIONS; i++) {
        size += (size_t)sprintf(line, "bf%04x00+100 m%u m\n", i, i);
        assert_contains(sent, line);
    }
    assert_int_equal(sent_size, size);
}

/* ARM's exception vectors are listed at their offsets, far below the modules. */
TEST(a_module_below_the_kernel_is_not_named_after_a_vector)
{
    fake_file("/proc/kallsyms", "00001000 t __stubs_start\n"
                                "000012a0 T vector_fiq_offset\n"
                                "c0008000 T stext\n"
                                "c0100000 T _stext\n"
                                "c0100100 T memcpy\n"
                                "bf000000 t first\t[small]\n"
                                "bf000200 t second\t[small]\n");
    fake_file("/proc/modules", "small 32768 0 - Live 0xbf000000\n");
    begin(TARGET_COMMAND, "cs");
    kernel_symbols_hit(0xbf000010);
    kernel_symbols_hit(0xc0008010);
    assert_string_equal(describe(METADATA_EVERYTHING), "c0008000+f8000 stext \n"
                                                       "bf000000+200 first small\n");
}

/* As on ppc64. */
TEST(modules_may_have_other_top_bits_than_the_kernel)
{
    fake_file("/proc/kallsyms", "c000000000000000 T _text\n"
                                "c000000000000100 T memcpy\n"
                                "c000000000000200 T memset\n"
                                "c008000000000000 t first\t[small]\n"
                                "c008000000000200 t second\t[small]\n");
    fake_file("/proc/modules", "small 65536 0 - Live 0xc008000000000000\n");
    begin(TARGET_COMMAND, "cs");
    kernel_symbols_hit(0xc000000000000110);
    kernel_symbols_hit(0xc008000000000010);
    kernel_symbols_hit(0x10000400);
    assert_string_equal(describe(METADATA_EVERYTHING), "c000000000000100+100 memcpy \n"
                                                       "c008000000000000+200 first small\n");
}

/* What goes ahead of the first sample of a drain. */
static const char *before_sample(const char *uevents, const char *modules)
{
    fake_file("/sys/kernel/uevent_seqnum", uevents);
    fake_file("/proc/modules", modules);
    sent[sent_size = 0] = '\0';
    sources_drain();
    metadata_before_sample(0);
    return sent;
}

TEST(modules_are_followed_as_they_come_and_go)
{
    static const char kernel_part[] = "c0100000 T _stext\nc0100100 T memcpy\n";
    char table[256];

    fake_file("/proc/kallsyms", kernel_part);
    fake_file("/sys/kernel/uevent_seqnum", "10\n");
    begin(TARGET_COMMAND, "cs");
    assert_string_equal(before_sample("11\n", "one 8192 0 - Live 0xbf000000\n"),
                        "modules changed\nmap -1 bf000000+2000@0 [one]\n");
    kernel_symbols_hit(0xbf000010);

    fake.counted_file = "/proc/modules";
    assert_string_equal(before_sample("11\n", "one 8192 0 - Live 0xbf000000\n"), "");
    assert_int_equal(fake.files_opened, 0);

    /* The samples in the rings may be of either, so the new one is mapped only after them. */
    assert_string_equal(before_sample("13\n", "two 8192 0 - Live 0xbf000000\n"),
                        "map -1 bf000000+2000@0 [unknown]\nmodules changed\n");
    snprintf(table, sizeof table, "%sbf000000 t of_two\t[two]\n", kernel_part);
    fake_file("/proc/kallsyms", table);
    assert_string_equal(describe(METADATA_EVERYTHING), "map -1 bf000000+2000@0 [two]\n");

    /* Its last function is taken to end with its page. */
    kernel_symbols_hit(0xbf000010);
    assert_string_equal(describe(METADATA_EVERYTHING), "bf000000+1000 of_two two\n");
}

TEST(a_module_that_comes_during_a_pass_is_named_in_a_moment)
{
    fake_file("/proc/kallsyms", "c0100000 T _stext\nc0100100 T memcpy\nbf000000 t of_one\t[one]\n");
    fake_file("/sys/kernel/uevent_seqnum", "10\n");
    begin(TARGET_COMMAND, "cs");
    kernel_symbols_hit(0xc0100010);
    kernel_symbols_hurry();
    assert_true(kernel_symbols_step() && kernel_symbols_can_wait());

    before_sample("11\n", "one 8192 0 - Live 0xbf000000\n");
    kernel_symbols_hit(0xbf000010);
    assert_false(kernel_symbols_can_wait());
    assert_string_equal(describe(METADATA_WHEN_DUE), "c0100000+100 _stext \n");
    fake.clock += SECOND / 2;
    assert_string_equal(describe(METADATA_WHEN_DUE), "bf000000+1000 of_one one\n");
    assert_true(kernel_symbols_can_wait());
}

TEST(a_zeroed_kallsyms_names_the_sysctl)
{
    fake_file("/proc/kallsyms", "00000000 T _text\n00000000 T memcpy\n");
    fake_file("/proc/modules", "small 32768 1 - Live 0x00000000\n");
    assert_string_equal(begin(TARGET_COMMAND, "cs"), "map -1 0+0@0 [kernel.kallsyms]\n");
    assert_contains(fake_said(), "kernel.kptr_restrict");
}

TEST(running_tasks_are_described_when_there_is_room)
{
    static const char maps[] = "00010000-00020000 r-xp 00001000 b3:02 17    /usr/bin/an app\n"
                               "00030000-00040000 rw-p 00000000 00:00 0     [heap]\n"
                               "b6f00000-b6f01000 rwxp 00000000 00:00 0 \n";
    static const char expected[] = "comm 40 40 main loop\n"
                                   "map 40 10000+10000@1000 /usr/bin/an app\n"
                                   "map 40 b6f00000+1000@0 //anon\n";

    fake_file("/proc/40/task/40/comm", "main loop\n");
    fake_file("/proc/40/maps", maps);
    /* Its main thread has ended. */
    fake_file("/proc/50/maps", "");
    fake_file("/proc/50/task/51/comm", "worker\n");
    fake_file("/proc/50/task/51/maps", maps);
    targets.task_count = 1;
    targets.tasks[0].process = 40;
    assert_string_equal(begin(TARGET_TASKS, "cycles:u"), expected);

    metadata_resend(false);
    has_room = false;
    assert_int_equal(metadata_slice(METADATA_LAYOUT), METADATA_WAITS_FOR_ROOM);
    has_room = true;
    assert_string_equal(describe(METADATA_LAYOUT), expected);
    assert_contains(begin(TARGET_SYSTEM, "cycles:u"), "comm 50 51 worker\nmap 50 10000+");
}

TEST(after_a_gap_a_sampled_process_is_described_first_and_once)
{
    char path[32];

    for (unsigned pid = 40; pid < 50; pid++) {
        snprintf(path, sizeof path, "/proc/%u/task/%u/comm", pid, pid);
        fake_file(path, "app\n");
    }
    begin(TARGET_SYSTEM, "cycles:u");
    for (unsigned pid = 40; pid < 50; pid++) {
        tasks_restart(true);
        tasks_note_sample(pid);
        snprintf(path, sizeof path, "comm %u %u app\n", pid, pid);
        assert_ptr_equal(strstr(describe(METADATA_LAYOUT), path), sent);
        assert_int_equal(sent_size, 10 * strlen(path));
    }
}

TEST(a_child_that_was_born_in_a_gap_is_described_when_it_is_first_sampled)
{
    fake_file("/proc/60/task/60/comm", "quiet\n");
    begin(TARGET_COMMAND, "cycles:u");
    tracking_lose();
    assert_string_equal(describe(METADATA_LAYOUT), "");
    tasks_note_sample(60);
    assert_string_equal(describe(METADATA_LAYOUT), "comm 60 60 quiet\n");
    tasks_note_sample(60);
    assert_string_equal(describe(METADATA_LAYOUT), "");
    tasks_mark(60, false);
}

TEST(a_flight_recorder_describes_each_busy_process_once_whatever_its_id)
{
    char path[48];

    begin(TARGET_COMMAND, "cycles:u");
    flight_recorder.packets = 100;
    sent[sent_size = 0] = '\0';
    for (unsigned turn = 0; turn < 30; turn++) {
        unsigned pid = 40 + turn % 3 * 1024;

        snprintf(path, sizeof path, "/proc/%u/task/%u/comm", pid, pid);
        fake_file(path, "app\n");
        tasks_describe_now(pid);
    }
    flight_recorder.packets = 0;
    assert_string_equal(sent, "comm 40 40 app\ncomm 1064 1064 app\ncomm 2088 2088 app\n");
}

TEST(with_its_log_full_a_flight_recorder_names_kernel_functions_again_for_a_dump)
{
    fake_small_kernel();
    begin(TARGET_COMMAND, "cs");
    kernel_symbols_hit(0xc0100104);
    assert_string_equal(describe(METADATA_EVERYTHING), "c0100100+100 memcpy \n");
    metadata_resend_for_dump();
    assert_string_equal(describe(METADATA_EVERYTHING), "");
    flight_recorder.log_is_full = true;
    metadata_resend_for_dump();
    flight_recorder.log_is_full = false;
    assert_string_equal(describe(METADATA_EVERYTHING), "c0100100+100 memcpy \n");
}

static const char *identify_in_a_new_segment(void)
{
    metadata_resend(false);
    sent[sent_size = 0] = '\0';
    identities_stamp(&(struct mapping_record){.process = 9}, "/bin/sh", (struct mapping_age){0, 0});
    while (identities_step())
        ;
    return sent;
}

TEST(with_its_log_full_a_flight_recorder_identifies_files_in_each_segment)
{
    begin(TARGET_COMMAND, "cycles:u");
    flight_recorder.packets = 100;
    assert_contains(identify_in_a_new_segment(), "id /bin/sh");
    assert_string_equal(identify_in_a_new_segment(), "");
    flight_recorder.log_is_full = true;
    assert_contains(identify_in_a_new_segment(), "id /bin/sh");
    flight_recorder = (struct flight_recorder){0};
}

static void take_task(uint32_t type, uint32_t process, uint32_t parent, uint64_t time)
{
    struct {
        struct task_record fixed;
        uint64_t time;
    } record = {{{type, 0, sizeof record}, process, parent, process, parent}, time};

    held_tasks_take(&record.fixed.header, time);
}

TEST(a_held_process_goes_ahead_of_its_sample_its_child_and_its_parents_change)
{
    begin(TARGET_COMMAND, "cycles:u");
    held_tasks_enable();
    sent[sent_size = 0] = '\0';
    for (uint32_t process = 1000; process < 3000; process++) {
        take_task(PERF_RECORD_FORK, process, 7, 1);
        take_task(PERF_RECORD_EXIT, process, 7, 1);
    }
    for (uint32_t process = 10; process <= 12; process++)
        take_task(PERF_RECORD_FORK, process, 7, 2);
    prepare_sample(10, 3);
    take_task(PERF_RECORD_FORK, 20, 11, 4);
    take_task(PERF_RECORD_EXIT, 7, 1, 5);
    held_tasks_settle_all();
    assert_string_equal(sent,
                        "fork 10 at 3\nfork 11 at 4\nfork 12 at 5\nexit 7 at 5\nfork 20 at 4\n");
}

static int64_t age_of_change(const struct stat *status)
{
    return file_age_of(&status->st_ctim).since;
}

TEST(a_file_with_a_time_just_before_its_mapping_may_have_been_written_after_it)
{
    char path[] = "/tmp/mapped-XXXXXX";
    int fd = mkstemp(path);
    struct found_file file;
    struct stat status;
    struct timespec tick;

    assert_int_equal(fstat(fd, &status), 0);
    clock_getres(CLOCK_REALTIME_COARSE, &tick);
    nanosleep(&(struct timespec){.tv_nsec = 3 * tick.tv_nsec}, NULL);

    int64_t before = age_of_change(&status);
    uint64_t age = (uint64_t)(before - 3 * tick.tv_nsec / 2);
    enum mapped_file_result result = mapped_file_find(&(struct mapping_record){.process = 9}, path,
                                                      (struct mapping_age){age, age}, &file);

    /* A delay in here would have made the mapping seem later than it was. */
    assert_true(result == MAPPED_FILE_GONE || age_of_change(&status) - before > 6 * tick.tv_nsec);
    close(fd);
    unlink(path);
}

TEST(a_long_tracepoint_format_goes_in_pieces)
{
    char format[3000];

    memset(format, 'a', 2048);
    memset(format + 2048, 'b', sizeof format - 2048);
    fake_file("/sys/kernel/tracing/events/irq/entry/id", "7\n");
    fake_bytes("/sys/kernel/tracing/events/irq/entry/format", format, sizeof format);
    assert_contains(begin(TARGET_COMMAND, "cs,irq:entry"),
                    "format 1 irq 0+2048 a\nformat 1 irq 2048+952 b\n");
}

TEST(a_build_id_is_found_in_a_whole_file_and_in_no_damaged_one)
{
    struct noted_image {
        Elf32_Ehdr file;
        Elf32_Phdr segments[2];
        struct note other, note;
    } image = {
        .file = {ELFMAG "\1", .e_phoff = offsetof(struct noted_image, segments), .e_phnum = 2},
        .segments[1] = {PT_NOTE, offsetof(struct noted_image, other), .p_filesz = 2 * sizeof note},
        .other = {{4, 5, NT_GNU_ABI_TAG}, "GNU", ""},
        .note = note};
    struct build_id id;

    for (size_t size = 0; size <= sizeof image; size++) {
        void *cut = memcpy(malloc(size + 1), &image, size);

        elf_notes_of_image(-1, cut, size, &id);
        assert_int_equal(id.size, size == sizeof image ? 8 : 0);
        free(cut);
    }
    assert_memory_equal(id.bytes, "abcdefgh", 8);
    image.other.header.n_descsz = UINT32_MAX;
    elf_notes_of_image(-1, &image, sizeof image, &id);
    assert_int_equal(id.size, 0);
}

TEST(the_vdso_is_identified_at_the_start_and_sent_once_it_is_needed)
{
    static const struct vdso_image {
        ElfW(Ehdr) file;
        ElfW(Phdr) segment;
        struct note note;
        uint8_t code[3000];
    } image = {
        .file = {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, sizeof(long) == 8 ? ELFCLASS64 : ELFCLASS32},
                 .e_phoff = offsetof(struct vdso_image, segment),
                 .e_phnum = 1,
                 .e_shoff = 3000},
        .segment = {PT_NOTE, .p_offset = offsetof(struct vdso_image, note),
                    .p_filesz = sizeof note},
        .note = {{4, 8, NT_GNU_BUILD_ID}, "GNU", "the vdso"}};

    board_vdso = &image;
    assert_string_equal(begin(TARGET_COMMAND, "cycles:u"), "user's id [vdso] the vdso\n");
    assert_string_equal(describe(METADATA_EVERYTHING), "");
    needs_vdso = true;
    assert_string_equal(describe(METADATA_WHEN_DUE), "vdso 0+2048\nvdso 2048+952\n");

    metadata_resend(true);
    assert_contains(describe(METADATA_EVERYTHING), "user's id [vdso] the vdso\nvdso 0+2048\n");
    board_vdso = NULL;
}

static const char *jit_lines_of(uint32_t process)
{
    sent[sent_size = 0] = '\0';
    jit_maps_note_mapping(&(struct mapping_record){.process = process}, "//anon");
    jit_maps_note_sample(process);
    while (jit_maps_step(true))
        ;
    return sent;
}

TEST(without_its_own_pid_a_container_gets_no_other_process_map)
{
    static const struct perf_event_attr attr;

    jit_maps_init(&attr);
    fake_file("/proc/self/ns/pid", "");
    fake_file("/proc/70/ns/pid", "");
    fake_file("/proc/70/root/tmp/perf-70.map", "1000 10 of_another\n");
    assert_string_equal(jit_lines_of(70), "");
    assert_contains(fake_said(), "as perf-70.map");
    /* Before Linux 3.8. */
    fake_file("/proc/71/root/proc/1/stat", "");
    fake_file("/proc/71/root/tmp/perf-71.map", "1000 10 of_another\n");
    assert_string_equal(jit_lines_of(71), "");
    fake_file("/proc/72/root/proc/1/stat", "");
    fake_file("/proc/72/root/proc/self/stat", "");
    fake_file("/proc/72/root/tmp/perf-72.map", "1000 10 own\n");
    assert_string_equal(jit_lines_of(72), "jit own\n");
}

TEST(a_repeat_does_not_start_a_jit_map_over_before_its_end)
{
    begin(TARGET_COMMAND, "cycles:u");
    fake_file("/proc/73/root/proc/self/stat", "");
    fake_file("/proc/73/root/tmp/perf-73.map", "1000 10 one\n2000 10 two\n");
    jit_maps_note_mapping(&(struct mapping_record){.process = 73}, "//anon");
    jit_maps_note_sample(73);
    jit_lines_left = 1;
    assert_string_equal(describe(METADATA_WHEN_DUE), "jit one\n");

    fake.clock += 1000 * SECOND;
    metadata_resend(true);
    jit_lines_left = 1;
    assert_string_equal(describe(METADATA_WHEN_DUE), "jit two\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_KERNEL_TEST(the_kernel_and_its_modules_get_mappings_that_do_not_overlap),
        FAKE_KERNEL_TEST(only_symbols_that_were_hit_are_sent_and_only_once),
        FAKE_KERNEL_TEST(the_address_that_stands_for_the_kernel_is_not_looked_up),
        FAKE_KERNEL_TEST(thousands_of_hits_are_all_named),
        FAKE_KERNEL_TEST(a_thousand_hits_in_modules_take_one_pass),
        FAKE_KERNEL_TEST(a_module_below_the_kernel_is_not_named_after_a_vector),
        FAKE_KERNEL_TEST(modules_may_have_other_top_bits_than_the_kernel),
        FAKE_KERNEL_TEST(modules_are_followed_as_they_come_and_go),
        FAKE_KERNEL_TEST(a_module_that_comes_during_a_pass_is_named_in_a_moment),
        FAKE_KERNEL_TEST(a_zeroed_kallsyms_names_the_sysctl),
        FAKE_KERNEL_TEST(running_tasks_are_described_when_there_is_room),
        FAKE_KERNEL_TEST(after_a_gap_a_sampled_process_is_described_first_and_once),
        FAKE_KERNEL_TEST(a_child_that_was_born_in_a_gap_is_described_when_it_is_first_sampled),
        FAKE_KERNEL_TEST(a_flight_recorder_describes_each_busy_process_once_whatever_its_id),
        FAKE_KERNEL_TEST(
            with_its_log_full_a_flight_recorder_names_kernel_functions_again_for_a_dump),
        FAKE_KERNEL_TEST(with_its_log_full_a_flight_recorder_identifies_files_in_each_segment),
        FAKE_KERNEL_TEST(a_held_process_goes_ahead_of_its_sample_its_child_and_its_parents_change),
        FAKE_KERNEL_TEST(a_file_with_a_time_just_before_its_mapping_may_have_been_written_after_it),
        FAKE_KERNEL_TEST(the_vdso_is_identified_at_the_start_and_sent_once_it_is_needed),
        FAKE_KERNEL_TEST(a_repeat_does_not_start_a_jit_map_over_before_its_end),
        FAKE_KERNEL_TEST(without_its_own_pid_a_container_gets_no_other_process_map),
        FAKE_KERNEL_TEST(a_long_tracepoint_format_goes_in_pieces),
        FAKE_KERNEL_TEST(a_build_id_is_found_in_a_whole_file_and_in_no_damaged_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
