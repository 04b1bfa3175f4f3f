/* Derived events other than off-CPU time: their unit and their fields. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>

#include "host/perfdata/derived.h"
#include "host/view/common/amounts.h"
#include "host/view/text/script.h"

static const struct event_traits heap_traits = {
    .unit = UNIT_BYTES, .measured = true, .by_caller = true};

static int start(void **state)
{
    static struct recording recording;
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE, .sample_type = PERF_SAMPLE_ID};
    struct error error;

    recording_init(&recording);
    recording_derive_event(&recording,
                           recording_add_event(&recording, &attr, sizeof attr, NULL, &error),
                           "heap", heap_traits);
    *state = &recording;
    return 0;
}

static int stop(void **state)
{
    recording_deinit(*state);
    return 0;
}

static void bytes_print_as_a_size(void **state)
{
    const struct recording *recording = *state;
    const struct event *heap = *vec_last(&recording->events);
    struct buffer text = {0};
    char fixed[AMOUNT_TEXT_SIZE];

    amount_print_with_unit(&text, 3 << 20, heap);
    assert_string_equal(buffer_text(&text), "3.0 MiB");
    amount_format_fixed(fixed, 4096, heap, 3);
    assert_string_equal(fixed, "4.0 KiB");
    assert_string_equal(amount_unit_name(heap), "bytes");
    vec_deinit(&text);
}

static void an_export_keeps_the_traits(void **state)
{
    struct recording *recording = *state;
    struct event *part = recording_derive_part(recording, *vec_last(&recording->events), "small");

    derived_event_store(recording->events.items[part->leader]);
    derived_event_store(part);
    part->traits = (struct event_traits){0};
    assert_true(derived_events_restore(recording));
    assert_true(event_is_part(part));
    assert_int_equal(part->traits.unit, UNIT_BYTES);
    assert_true(part->traits.measured && part->traits.by_caller);
    assert_false(part->traits.lasts || part->traits.repeats);
}

static void script_prints_the_fields(void **state)
{
    static const struct event_field fields[] = {{"waker", false}, {"lock", true}};
    struct recording *recording = *state;
    struct event *heap = *vec_last(&recording->events);
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    struct script *script = script_create(file, recording, NULL, &(struct script_style){0});
    struct pipeline_sink sink = script_sink(script);

    heap->fields = fields;
    heap->field_count = 2;
    sink.sample(sink.context,
                &(struct resolved_sample){.record = &(struct record){.event = heap},
                                          .event = heap,
                                          .task = &(struct task){.comm = "app"},
                                          .stack = &(struct stack){.leaf = &(struct frame){0}},
                                          .fields = (uint64_t[]){42, 0xbeef}});
    script_destroy(script);
    fclose(file);
    assert_non_null(strstr(text, "heap: waker=42 lock=0xbeef"));
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(bytes_print_as_a_size, start, stop),
        cmocka_unit_test_setup_teardown(an_export_keeps_the_traits, start, stop),
        cmocka_unit_test_setup_teardown(script_prints_the_fields, start, stop),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
