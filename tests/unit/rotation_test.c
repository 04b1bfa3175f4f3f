/* What a closed file waits for. The test plays the agent, and so sets the board's clock. It sends a
 * notice at each tick after the first file's end, so that file's notices tell how long it waited.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <elf.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <unistd.h>

#include "host/base/memory.h"
#include "host/link/decoder.h"
#include "host/perfdata/reader.h"
#include "host/rotation/rotation.h"
#include "shared/stream/messages.h"

#define SECOND UINT64_C(1000000000)
/* Far longer than a file's shortest wait, and than the desk's clock can add within a step. */
#define TICK (15 * SECOND)
#define FILE_TIME (1000 * SECOND)
#define KERNEL UINT64_C(0xffffffff81000000)
#define WIDE_VDSO UINT64_C(0x7fff00000000)
#define NARROW_VDSO UINT64_C(0xf7f00000)

enum {
    NO_WAIT = 1,      /* In ticks, */
    LONGEST_WAIT = 6, /* as is this: 90 s. */
    PROGRAM = 0x400000,
    MAPPING_SIZE = 0x2000,
    VDSO_SIZE = 4096,
    PID = 40,
};

static struct {
    char folder[32], output[48];
    struct resolver_options symbols;
    struct rotation_options options;
    struct decoder *decoder;
    void *rotation;
    struct codec_item item;
    struct buffer body;
    bool has_chains, has_finished;
    uint64_t time;
    unsigned ticks;
} run;

static bool pass_to_rotation(void *context, const struct codec_item *item, struct error *error)
{
    return rotation_keeper.take(context, run.decoder, item, error);
}

static void put(uint64_t value, unsigned size)
{
    buffer_add_int(&run.body, value, size, false);
}

/* Sends what was put, as that message or with 0 as a record. */
static void send_body(enum message_type type)
{
    struct error error;

    run.item.message = type;
    run.item.bytes = (const uint8_t *)run.body.items;
    run.item.size = run.body.count;
    if (!decoder_replay(run.decoder, &run.item, &error))
        fail_msg("%s", error.text);
    run.body.count = 0;
}

static uint8_t fields[MESSAGE_FIELDS_MAX];

static void put_fields(const uint8_t *end)
{
    buffer_add(&run.body, fields, (size_t)(end - fields));
}

static void put_fact(enum fact_type type, const uint8_t *end, const void *tail, size_t tail_size)
{
    put(type, 1);
    put((size_t)(end - fields) + tail_size, 2);
    put_fields(end);
    buffer_add(&run.body, tail, tail_size);
}

/* An agent of that word size, on a 64-bit kernel. */
static void begin(uint8_t word_size, bool has_chains)
{
    const struct system_fact system = {.word_size = word_size,
                                       .page_size = 4096,
                                       .machine = "x86_64",
                                       .release = "6.1",
                                       .hostname = "board",
                                       .agent_version = "0"};
    const struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                         .size = sizeof attr,
                                         .sample_period = 1,
                                         .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                                        PERF_SAMPLE_TIME |
                                                        (has_chains ? PERF_SAMPLE_CALLCHAIN : 0),
                                         .sample_id_all = true};

    run.has_chains = has_chains;
    put_fact(FACT_SYSTEM, system_fact_put(fields, &system), "", 0);
    put_fact(FACT_EVENT, event_fact_put(fields, &(struct event_fact){.name = "cpu-clock"}), &attr,
             sizeof attr);
    send_body(MESSAGE_FACTS);
}

static void start_record(uint32_t type, uint16_t misc)
{
    put(type, 4);
    put(misc, 2);
    put(0, 2);
}

static void send_record(void)
{
    bytes_store(run.body.items + offsetof(struct perf_event_header, size), run.body.count, 2,
                false);
    send_body(0);
}

static void put_task(uint32_t pid)
{
    put(pid, 4);
    put(pid, 4);
}

static void put_name(const char *name)
{
    buffer_add_text(&run.body, name);
    do
        put(0, 1);
    while (run.body.count % 8);
}

static void send_with_trailer(uint32_t pid)
{
    put_task(pid);
    put(run.time, 8);
    send_record();
}

static uint16_t mode_of(uint64_t address)
{
    return address >= KERNEL || address == KERNEL_TIME_ADDRESS ? PERF_RECORD_MISC_KERNEL
                                                               : PERF_RECORD_MISC_USER;
}

static void map(uint64_t start, const char *path)
{
    uint32_t pid = start == KERNEL ? UINT32_MAX : PID;

    start_record(PERF_RECORD_MMAP, mode_of(start));
    put_task(pid);
    put(start, 8);
    put(MAPPING_SIZE, 8);
    put(0, 8);
    put_name(path);
    send_with_trailer(pid);
}

static void sample(uint32_t pid, uint64_t address)
{
    start_record(PERF_RECORD_SAMPLE, mode_of(address));
    put(address, 8);
    put_task(pid);
    put(run.time, 8);
    if (run.has_chains)
        put(0, 8);
    send_record();
}

static void step(void)
{
    struct error error;

    sample(PID, PROGRAM);
    if (!rotation_keeper.step(run.rotation, run.decoder, &error))
        fail_msg("%s", error.text);
}

static void end_file(void)
{
    run.time += FILE_TIME;
    step();
}

static void tick(unsigned count)
{
    while (count--) {
        buffer_printf(&run.body, "tick %u", ++run.ticks);
        put(0, 1);
        send_body(MESSAGE_NOTICE);
        run.time += TICK;
        step();
    }
}

static glob_t list_files(void)
{
    char *pattern = memory_printf("%s/*", run.folder);
    glob_t files = {0};

    glob(pattern, 0, NULL, &files);
    free(pattern);
    return files;
}

static void finish(void)
{
    struct buffer outcome = {0};
    struct error error;

    if (run.has_finished)
        return;
    tick(LONGEST_WAIT + 1);
    if (!rotation_keeper.finish(run.rotation, run.decoder, &outcome, &error))
        fail_msg("%s", error.text);
    vec_deinit(&outcome);
    run.has_finished = true;
}

struct file_contents {
    size_t ticks, kernel_symbols, vdso_size, compat_vdso_size;
};

/* Ends the run, after more ticks than any file waits for. Files count from 0. */
static struct file_contents contents_of(size_t index)
{
    struct byte_source source;
    struct recording recording;
    struct error error;

    finish();

    glob_t files = list_files();

    assert_true(index < files.gl_pathc);

    int fd = open(files.gl_pathv[index], O_RDONLY);

    recording_init(&recording);
    assert_true(byte_source_init(&source, fd, files.gl_pathv[index], &error));

    struct perfdata_reader *reader = perfdata_reader_create(&source, &recording, &error);
    const struct file_contents contents = {recording.notices.count, recording.kernel_symbols.count,
                                           recording.vdso.count, recording.compat_vdso.count};

    assert_non_null(reader);
    perfdata_reader_destroy(reader);
    recording_deinit(&recording);
    byte_source_deinit(&source);
    close(fd);
    globfree(&files);
    return contents;
}

static int set_up(void **state)
{
    struct error error;

    (void)state;
    memset(&run, 0, sizeof run);
    strcpy(run.folder, "/tmp/rotation-XXXXXX");
    assert_non_null(mkdtemp(run.folder));
    snprintf(run.output, sizeof run.output, "%s/perf.data", run.folder);
    run.symbols.offline = true;
    run.options = (struct rotation_options){run.output, FILE_TIME, .symbols = &run.symbols};
    run.rotation = rotation_keeper.create(&run.options, &error);
    assert_non_null(run.rotation);
    run.decoder = decoder_create("the test", &(struct decoder_sink){.record = pass_to_rotation,
                                                                    .news = pass_to_rotation,
                                                                    .context = run.rotation});
    run.decoder->recording.has_stamps = true;
    run.time = SECOND;
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    rotation_keeper.destroy(run.rotation);
    decoder_destroy(run.decoder);
    vec_deinit(&run.body);

    glob_t files = list_files();

    for (size_t i = 0; i < files.gl_pathc; i++)
        unlink(files.gl_pathv[i]);
    globfree(&files);
    return rmdir(run.folder);
}

#define TEST(name) static void name(void **state __attribute__((unused)))
#define ROTATION_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

TEST(a_file_waits_for_a_kernel_function)
{
    const struct kernel_symbol symbol = {
        .start = KERNEL, .size = 0x100, .name = "spin", .module = ""};

    begin(8, false);
    map(KERNEL, "[kernel.kallsyms]_text");
    sample(PID, KERNEL + 8);
    end_file();
    tick(3);
    put_fields(kernel_symbol_message_put(fields, &symbol));
    send_body(MESSAGE_KERNEL_SYMBOL);
    assert_int_equal(contents_of(0).kernel_symbols, 1);
    assert_int_equal(contents_of(0).ticks, 3 + NO_WAIT);
}

/* The switches and wake-ups of --sched have this address. */
TEST(no_file_waits_for_the_address_that_stands_for_the_kernel)
{
    begin(8, false);
    map(KERNEL, "[kernel.kallsyms]_text");
    sample(PID, KERNEL_TIME_ADDRESS);
    end_file();
    assert_int_equal(contents_of(0).ticks, NO_WAIT);
}

static void identify_vdso(void)
{
    put_fields(build_id_message_put(
        fields, &(struct build_id_message){.build_id = {4, "abcd"}, .path = "[vdso]"}));
    send_body(MESSAGE_BUILD_ID);
}

/* Half 0 or 1 of an image that has only its header, and a section's header at its end. */
static void send_vdso_half(enum message_type type, size_t half)
{
    union {
        Elf64_Ehdr wide;
        Elf32_Ehdr narrow;
        uint8_t bytes[VDSO_SIZE];
    } image = {.bytes = ELFMAG};

    if (type == MESSAGE_VDSO && run.decoder->recording.word_size == 8) {
        image.bytes[EI_CLASS] = ELFCLASS64;
        image.wide.e_shoff = VDSO_SIZE - sizeof(Elf64_Shdr);
        image.wide.e_shnum = 1;
    } else {
        image.bytes[EI_CLASS] = ELFCLASS32;
        image.narrow.e_shoff = VDSO_SIZE - sizeof(Elf32_Shdr);
        image.narrow.e_shnum = 1;
    }
    image.bytes[EI_DATA] = ELFDATA2LSB;
    put_fields(vdso_message_put(fields, half * VDSO_SIZE / 2));
    buffer_add(&run.body, image.bytes + half * VDSO_SIZE / 2, VDSO_SIZE / 2);
    send_body(type);
}

static void begin_with_vdso(uint8_t word_size, bool has_chains, uint64_t start)
{
    begin(word_size, has_chains);
    identify_vdso();
    map(start, "[vdso]");
}

static void assert_waits_for_both_halves(enum message_type type)
{
    end_file();
    tick(2);
    send_vdso_half(type, 0);
    tick(2);
    send_vdso_half(type, 1);

    struct file_contents file = contents_of(0);

    assert_int_equal(type == MESSAGE_VDSO ? file.vdso_size : file.compat_vdso_size, VDSO_SIZE);
    assert_int_equal(file.ticks, 4 + NO_WAIT);
}

static void assert_does_not_wait(void)
{
    end_file();
    assert_int_equal(contents_of(0).ticks, NO_WAIT);
}

TEST(a_file_with_a_sample_in_the_vdso_waits_until_that_is_whole)
{
    begin_with_vdso(8, false, WIDE_VDSO);
    sample(PID, WIDE_VDSO + 8);
    assert_waits_for_both_halves(MESSAGE_VDSO);
}

TEST(a_file_waits_for_a_32_bit_agents_vdso)
{
    begin_with_vdso(4, false, NARROW_VDSO);
    sample(PID, NARROW_VDSO + 8);
    assert_waits_for_both_halves(MESSAGE_VDSO);
}

TEST(a_file_waits_for_the_32_bit_vdso_of_a_64_bit_agent)
{
    begin_with_vdso(8, false, NARROW_VDSO);
    sample(PID, NARROW_VDSO + 8);
    send_vdso_half(MESSAGE_VDSO, 0);
    send_vdso_half(MESSAGE_VDSO, 1);
    assert_waits_for_both_halves(MESSAGE_COMPAT_VDSO);
}

TEST(a_file_waits_for_the_vdso_that_its_stacks_may_pass_through)
{
    begin_with_vdso(8, true, WIDE_VDSO);
    sample(PID, PROGRAM);
    assert_waits_for_both_halves(MESSAGE_VDSO);
}

TEST(a_file_waits_for_the_vdso_that_a_child_has_inherited)
{
    begin_with_vdso(8, false, WIDE_VDSO);
    start_record(PERF_RECORD_FORK, 0);
    for (unsigned i = 0; i < 2; i++) {
        put(PID + 1, 4);
        put(PID, 4);
    }
    put(run.time, 8);
    send_with_trailer(PID + 1);
    sample(PID + 1, WIDE_VDSO + 8);
    assert_waits_for_both_halves(MESSAGE_VDSO);
}

TEST(a_file_waits_for_the_rest_of_a_vdso_without_a_build_id)
{
    begin(8, false);
    map(WIDE_VDSO, "[vdso]");
    sample(PID, WIDE_VDSO + 8);
    send_vdso_half(MESSAGE_VDSO, 0);
    end_file();
    tick(3);
    send_vdso_half(MESSAGE_VDSO, 1);
    assert_int_equal(contents_of(0).vdso_size, VDSO_SIZE);
}

TEST(a_vdso_that_never_comes_delays_only_one_file)
{
    begin_with_vdso(8, false, WIDE_VDSO);
    sample(PID, WIDE_VDSO + 8);
    end_file();
    tick(LONGEST_WAIT + 1);
    sample(PID, WIDE_VDSO + 16);
    end_file();
    assert_int_equal(contents_of(0).ticks, LONGEST_WAIT);
    assert_int_equal(contents_of(1).ticks, LONGEST_WAIT + 1 + NO_WAIT);
}

TEST(no_file_waits_for_a_vdso_that_only_a_later_one_needs)
{
    begin_with_vdso(8, false, WIDE_VDSO);
    sample(PID, WIDE_VDSO - 1);
    sample(PID, WIDE_VDSO + MAPPING_SIZE);
    end_file();
    sample(PID, WIDE_VDSO);
    assert_int_equal(contents_of(0).ticks, NO_WAIT);
}

/* As on MIPS before Linux 4.4, where the mapping of that name is no ELF image. */
TEST(no_file_waits_for_a_vdso_that_the_agent_has_not_told_of)
{
    begin(4, true);
    map(NARROW_VDSO, "[vdso]");
    sample(PID, NARROW_VDSO + 8);
    assert_does_not_wait();
}

TEST(no_file_waits_for_a_64_bit_vdso_from_a_32_bit_agent)
{
    begin_with_vdso(4, true, WIDE_VDSO);
    sample(PID, WIDE_VDSO + 8);
    assert_does_not_wait();
}

TEST(no_file_waits_for_a_vdso_whose_place_a_library_has_taken)
{
    begin_with_vdso(8, false, WIDE_VDSO);
    map(WIDE_VDSO, "/lib/libc.so");
    sample(PID, WIDE_VDSO + 8);
    assert_does_not_wait();
}

TEST(no_file_waits_for_the_vdso_of_the_program_before_an_exec)
{
    begin_with_vdso(8, false, WIDE_VDSO);
    start_record(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC);
    put_task(PID);
    put_name("next");
    send_with_trailer(PID);
    sample(PID, WIDE_VDSO + 8);
    assert_does_not_wait();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ROTATION_TEST(a_file_waits_for_a_kernel_function),
        ROTATION_TEST(no_file_waits_for_the_address_that_stands_for_the_kernel),
        ROTATION_TEST(a_file_with_a_sample_in_the_vdso_waits_until_that_is_whole),
        ROTATION_TEST(a_file_waits_for_a_32_bit_agents_vdso),
        ROTATION_TEST(a_file_waits_for_the_32_bit_vdso_of_a_64_bit_agent),
        ROTATION_TEST(a_file_waits_for_the_vdso_that_its_stacks_may_pass_through),
        ROTATION_TEST(a_file_waits_for_the_vdso_that_a_child_has_inherited),
        ROTATION_TEST(a_file_waits_for_the_rest_of_a_vdso_without_a_build_id),
        ROTATION_TEST(a_vdso_that_never_comes_delays_only_one_file),
        ROTATION_TEST(no_file_waits_for_a_vdso_that_only_a_later_one_needs),
        ROTATION_TEST(no_file_waits_for_a_vdso_that_the_agent_has_not_told_of),
        ROTATION_TEST(no_file_waits_for_a_64_bit_vdso_from_a_32_bit_agent),
        ROTATION_TEST(no_file_waits_for_a_vdso_whose_place_a_library_has_taken),
        ROTATION_TEST(no_file_waits_for_the_vdso_of_the_program_before_an_exec),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
