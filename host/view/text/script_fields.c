#include "host/view/text/script_fields.h"

#include "host/base/memory.h"
#include "host/base/words.h"
#include "host/profile/histogram.h"

static const struct {
    const char *name;
    unsigned field;
    uint64_t needs;     /* Any of these PERF_SAMPLE_* bits. */
    const char *option; /* The record option that adds it. */
} known_fields[] = {
    {"comm", FIELD_COMM, 0, NULL},
    {"pid", FIELD_PID, 0, NULL},
    {"tid", FIELD_TID, 0, NULL},
    {"cpu", FIELD_CPU, PERF_SAMPLE_CPU, "-a or -C"},
    {"misc", FIELD_MISC, 0, NULL},
    {"time", FIELD_TIME, PERF_SAMPLE_TIME, "timestamps"},
    {"period", FIELD_PERIOD, 0, NULL},
    {"event", FIELD_EVENT, 0, NULL},
    {"trace", FIELD_TRACE, 0, NULL},
    {"addr", FIELD_ADDR, PERF_SAMPLE_ADDR, "-d"},
    {"data_src", FIELD_DATA_SRC, PERF_SAMPLE_DATA_SRC, "-d"},
    {"weight", FIELD_WEIGHT, PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT, "-W"},
    {"ins_lat", FIELD_INS_LAT, PERF_SAMPLE_WEIGHT_STRUCT, "perf's -W"},
    {"phys_addr", FIELD_PHYS_ADDR, PERF_SAMPLE_PHYS_ADDR, "perf's --phys-data"},
    {"ip", FIELD_IP, 0, NULL},
    {"sym", FIELD_SYM, 0, NULL},
    {"symoff", FIELD_SYMOFF, 0, NULL},
    {"dso", FIELD_DSO, 0, NULL},
    {"dsoff", FIELD_DSOFF, 0, NULL},
    {"srcline", FIELD_SRCLINE, 0, NULL},
    {"iregs", FIELD_IREGS, PERF_SAMPLE_REGS_INTR, "-I"},
    {"uregs", FIELD_UREGS, PERF_SAMPLE_REGS_USER, "--call-graph dwarf"},
};

static const char *const class_names[CLASSES] = {"hw", "sw", "trace", "raw", "break"};

static bool find_field(const char *word, size_t length, unsigned *field, struct error *error)
{
    struct buffer names = {0};

    for (size_t i = 0; i < COUNT_OF(known_fields); i++) {
        *field = known_fields[i].field;
        if (word_is(known_fields[i].name, word, length))
            return true;
    }
    for (size_t i = 0; i < COUNT_OF(known_fields); i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", known_fields[i].name);
    error_set(error, "'%.*s' is not a field; the fields are %s", (int)length, word,
              buffer_text(&names));
    vec_deinit(&names);
    return false;
}

static bool parse_choice(struct field_choice *choice, const char *text, struct error *error)
{
    bool adjusts = *text == '+' || *text == '-';

    if (!adjusts)
        *choice = (struct field_choice){.replaces_default = true};
    for (size_t length; (length = word_next(&text)); text += length) {
        bool has_sign = *text == '+' || *text == '-';
        unsigned field;

        if (has_sign != adjusts)
            return error_set(error,
                             "-F takes either a list of fields or +FIELD and -FIELD, not both");
        if (!find_field(text + has_sign, length - has_sign, &field, error))
            return false;
        choice->added = *text == '-' ? choice->added & ~field : choice->added | field;
        choice->removed = *text == '-' ? choice->removed | field : choice->removed & ~field;
    }
    return true;
}

bool script_fields_parse(struct script_fields *fields, const char *text, struct error *error)
{
    const char *colon = strchr(text, ':');
    bool matched = false;

    if (!*text)
        return error_set(error, "-F needs at least one field");
    for (int i = 0; i < CLASSES; i++) {
        if (colon && !word_is(class_names[i], text, (size_t)(colon - text)))
            continue;
        if (!parse_choice(&fields->by_class[i], colon ? colon + 1 : text, error))
            return false;
        matched = true;
    }
    return matched || error_set(error, "'%.*s' is not one of hw, sw, trace, raw and break",
                                (int)(colon - text), text);
}

static enum event_class class_of(const struct event *event)
{
    switch (event->attr.type) {
    case PERF_TYPE_HARDWARE:
    case PERF_TYPE_HW_CACHE:
        return CLASS_HARDWARE;
    case PERF_TYPE_SOFTWARE:
        return CLASS_SOFTWARE;
    case PERF_TYPE_TRACEPOINT:
        return CLASS_TRACE;
    case PERF_TYPE_BREAKPOINT:
        return CLASS_BREAK;
    default:
        return CLASS_RAW;
    }
}

static unsigned default_fields(const struct recording *recording, const struct event *event)
{
    unsigned common = FIELD_COMM | FIELD_TID | FIELD_CPU | FIELD_TIME | FIELD_EVENT;
    unsigned ip_fields = FIELD_IP | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO;

    /* After thinning, a tracepoint's sample may stand for several hits, so show its period. */
    if (class_of(event) == CLASS_TRACE)
        return common | FIELD_TRACE | (recording->losses.thinned ? FIELD_PERIOD : 0) |
               (event_has_callers(event) ? ip_fields : 0);
    /* The events that sample memory are all of a PMU's own. */
    if (class_of(event) == CLASS_RAW)
        common |= FIELD_ADDR | FIELD_DATA_SRC | FIELD_WEIGHT | FIELD_INS_LAT | FIELD_PHYS_ADDR;
    return common | FIELD_PERIOD | (event->field_count ? FIELD_TRACE : 0) | ip_fields;
}

unsigned script_fields_of(const struct script_fields *fields, const struct recording *recording,
                          const struct event *event)
{
    const struct field_choice *choice = &fields->by_class[class_of(event)];
    unsigned chosen =
        (choice->replaces_default ? 0 : default_fields(recording, event)) | choice->added;

    for (size_t i = 0; i < COUNT_OF(known_fields); i++)
        if (known_fields[i].needs && !(known_fields[i].needs & event->attr.sample_type))
            chosen &= ~known_fields[i].field;
    return chosen & ~choice->removed;
}

bool script_fields_check(const struct script_fields *fields, const struct recording *recording,
                         struct error *error)
{
    unsigned asked = 0;
    unsigned held = 0;

    vec_each(event, &recording->events) {
        asked |= fields->by_class[class_of(*event)].added;
        held |= script_fields_of(fields, recording, *event);
    }
    for (size_t i = 0; i < COUNT_OF(known_fields); i++)
        if (asked & ~held & known_fields[i].field)
            return error_set(error,
                             "the samples have no '%s' field; leave it out of -F, or record "
                             "with %s",
                             known_fields[i].name, known_fields[i].option);
    return true;
}
