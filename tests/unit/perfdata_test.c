/* What the writer writes, read back by our reader and by stock perf, in both byte orders. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <unistd.h>

#include "host/base/memory.h"
#include "host/perfdata/attr.h"
#include "host/perfdata/reader.h"
#include "host/perfdata/writer.h"

enum { SAMPLES = 5000, THREADS = 3, DEPTH = 150, STACK_TOP = 0x7f000000, FIRST_ID = 40 };

struct target {
    const char *arch;
    bool big_endian;
};

struct fixture {
    struct recording written, read;
    char path[32];
    int fd;
    unsigned samples;
};

static void put(struct fixture *fixture, struct buffer *out, uint64_t value, unsigned size)
{
    buffer_add_int(out, value, size, fixture->written.big_endian);
}

static void describe(struct recording *recording, const struct target *target)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .sample_period = 1000,
                                   .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
                                                  PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
                                   .sample_id_all = 1,
                                   .precise_ip = 2};
    uint8_t raw[ATTR_WRITTEN_SIZE];
    struct error error;

    recording_init(recording);
    recording->big_endian = target->big_endian;
    recording_set_arch(recording, target->arch);
    for (unsigned i = 0; i < 2; i++, attr.config++) {
        attr_encode(raw, &attr, target->big_endian);

        struct event *event =
            recording_add_event(recording, raw, sizeof raw, i ? "member" : "leader", &error);

        recording_add_id(recording, event, FIRST_ID + i);
        event->leader = 0;
        event->lean = !i;
    }
    recording->hostname = "board";
    recording->page_size = 16384;
    recording->losses = (struct losses){.known = true, .cut = true, .kernel = 3, .link = 1 << 20};
    buffer_add_text(&recording->vdso, "\177ELF");
    vec_push(&recording->notices, "fell back");
    vec_push(&recording->kernel_symbols, (struct kernel_symbol){0xc0001000, 8, "spin", "mod", 77});
    vec_push(&recording->files, (struct recorded_file){"/bin/app", {3, {0xab, 0xcd, 0xef}}, false});
}

/* A deep stack whose outer part stays, and whose inner calls differ from sample to sample. */
static void make_stack(unsigned sample, struct lean_stack *stack, struct stack_word *words)
{
    uint64_t random = hash_mix(1, sample);
    unsigned count = DEPTH - random % 12;
    uint64_t sp = STACK_TOP - sample % THREADS * 0x100000 - count * 24;

    *stack = (struct lean_stack){.abi = 1, .size = count * 24, .word_count = count, .words = words};
    for (unsigned i = 0; i < 32; i++) {
        stack->known |= UINT64_C(1) << i;
        stack->registers[i] = i == 15 ? 0x10000 + random % 4096 : sp;
    }
    for (unsigned i = 0; i < count; i++) {
        uint64_t call = i < 8 ? hash_mix(random, i) : hash_mix(2, count - i);

        words[i] = (struct stack_word){i * 24, i % 3 ? 0x10000 + call % 0x80000 : sp + i * 24 + 48};
    }
}

static void write_sample(struct fixture *fixture, struct perfdata_writer *writer, unsigned sample)
{
    struct buffer record = {0};
    struct stack_word words[DEPTH];
    struct lean_stack stack;
    struct error error;
    bool lean = sample % 10;

    make_stack(sample, &stack, words);
    put(fixture, &record, PERF_RECORD_SAMPLE, 4);
    put(fixture, &record, PERF_RECORD_MISC_USER, 2);
    put(fixture, &record, 40, 2);
    put(fixture, &record, FIRST_ID + !lean, 8);
    put(fixture, &record, 0x10000, 8);
    put(fixture, &record, 7, 4);
    put(fixture, &record, 7 + sample % THREADS, 4);
    put(fixture, &record, 1 + sample, 8);
    assert_true(perfdata_write(writer, record.items, record.count, lean ? &stack : NULL, &error));
    vec_deinit(&record);
}

static int write_file(void **state)
{
    struct fixture *fixture = memory_alloc(1, sizeof *fixture);
    struct error error;

    describe(&fixture->written, *state);
    strcpy(fixture->path, "/tmp/perfdata-XXXXXX");
    fixture->fd = mkstemp(fixture->path);

    struct perfdata_writer *writer =
        perfdata_writer_create(fixture->fd, fixture->path, &fixture->written);

    /* Slightly out of order, so that the stacks must follow their samples through the sorting. */
    for (unsigned sample = 0; sample < SAMPLES; sample++)
        write_sample(fixture, writer, sample ^ 5);
    assert_true(perfdata_writer_finish(writer, &error));
    perfdata_writer_destroy(writer);
    recording_init(&fixture->read);
    *state = fixture;
    return 0;
}

static int remove_file(void **state)
{
    struct fixture *fixture = *state;

    unlink(fixture->path);
    close(fixture->fd);
    recording_deinit(&fixture->written);
    recording_deinit(&fixture->read);
    free(fixture);
    return 0;
}

static void check_record(void *context, const struct record *record, bool whole)
{
    struct fixture *fixture = context;
    struct stack_word words[DEPTH];
    struct lean_stack expected;

    assert_true(whole);
    if (record->type != PERF_RECORD_SAMPLE)
        return;
    make_stack(fixture->samples, &expected, words);
    assert_int_equal(record->tid, 7 + fixture->samples % THREADS);
    assert_int_equal(record->time, ++fixture->samples);

    const struct lean_stack *stack = record->sample.lean;

    assert_int_equal(stack != NULL, record->event->index == 0);
    if (!stack)
        return;
    assert_int_equal(stack->known, expected.known);
    assert_int_equal(stack->size, expected.size);
    assert_memory_equal(stack->registers, expected.registers, sizeof expected.registers);
    assert_int_equal(stack->word_count, expected.word_count);
    for (unsigned i = 0; i < expected.word_count; i++)
        assert_true(stack->words[i].offset == words[i].offset &&
                    stack->words[i].value == words[i].value);
}

static void reads_back(void **state)
{
    struct fixture *fixture = *state;
    const struct recording *read = &fixture->read;
    struct byte_source source;
    struct error error;

    lseek(fixture->fd, 0, SEEK_SET);
    assert_true(byte_source_init(&source, fixture->fd, fixture->path, &error));
    assert_in_range(source.file.size / SAMPLES, 40, 200);

    struct perfdata_reader *reader = perfdata_reader_create(&source, &fixture->read, &error);

    assert_non_null(reader);
    assert_true(
        perfdata_read(reader, &(struct record_sink){check_record, .context = fixture}, &error));
    assert_null(perfdata_reader_warning(reader));
    assert_int_equal(fixture->samples, SAMPLES);
    assert_int_equal(read->word_size, fixture->written.word_size);
    assert_int_equal(read->page_size, 16384);
    assert_int_equal(read->last_sample_time, SAMPLES);
    assert_int_equal(read->events.items[1]->leader, 0);
    assert_int_equal(read->events.items[1]->attr.precise_ip, 2);
    assert_string_equal(read->events.items[1]->name, "member");
    assert_true(read->losses.cut && read->losses.kernel == 3 && read->losses.link == 1 << 20);
    assert_int_equal(read->files.items[0].build_id.size, 3);
    assert_int_equal(read->kernel_symbols.items[0].start, 0xc0001000);
    assert_string_equal(read->kernel_symbols.items[0].module, "mod");
    assert_string_equal(read->notices.items[0], "fell back");
    assert_int_equal(read->vdso.count, 4);
    perfdata_reader_destroy(reader);
    byte_source_deinit(&source);
}

static void expect_of_perf(const struct fixture *fixture, const char *arguments, const char *wanted)
{
    char *command = memory_printf("perf %s -i %s 2>&1", arguments, fixture->path);
    FILE *output = popen(command, "r"); /* NOLINT(cert-env33-c): the words are the test's own. */
    char text[8192] = "";

    assert_true(fread(text, 1, sizeof text - 1, output));
    if (pclose(output) || !strstr(text, wanted))
        fail_msg("`%s` doesn't say '%s', but:\n%s", command, wanted, text);
    free(command);
}

static void stock_perf_reads_it(void **state)
{
    expect_of_perf(*state, "report --stats", "SAMPLE events:       4500");
    expect_of_perf(*state, "report --stdio -n --sort pid", "{ leader, member }");
    expect_of_perf(*state, "report --header-only", "hostname : board");
    expect_of_perf(*state, "buildid-list", "abcdef");
}

int main(void)
{
    static struct target targets[] = {
        {"armv7l", false}, {"mips", true}, {"x86_64", false}, {"ppc64", true}};
    int failures = 0;

    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        const struct CMUnitTest tests[] = {
            cmocka_unit_test_prestate_setup_teardown(reads_back, write_file, remove_file,
                                                     &targets[i]),
            cmocka_unit_test_prestate_setup_teardown(stock_perf_reads_it, write_file, remove_file,
                                                     &targets[i]),
        };

        failures += cmocka_run_group_tests_name(targets[i].arch, tests, NULL, NULL);
    }
    return failures;
}
