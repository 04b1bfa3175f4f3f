#include "host/profile/filter.h"

#include <ctype.h>

#include "host/base/file.h"
#include "host/base/memory.h"
#include "host/base/text.h"

enum { LIST_FILE_MIB_MAX = 16 };

static const uint64_t second = 1000000000;

struct filter_range {
    uint64_t first, last;
};

typedef VEC(struct filter_range) range_list;
typedef VEC(const char *) word_list;

/* An empty list or table lets everything through. */
struct filter {
    struct arena arena;
    struct buffer text; /* Empty if no option was given. */
    range_list times, cpus, pids, tids;
    struct table comms, objects, symbols; /* Sets of names. */
    struct table events;                  /* By index. */
    VEC(struct weight) uncovered;         /* By event. */
};

static void add_word(struct filter *filter, word_list *words, const char *start, const char *end)
{
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (start < end && isspace((unsigned char)end[-1]))
        end--;
    if (start < end)
        vec_push(words, arena_copy(&filter->arena, start, (size_t)(end - start)));
}

static bool check_list_file(const struct mapped_file *file, const char *path, struct error *error)
{
    if (file->size > (size_t)LIST_FILE_MIB_MAX << 20)
        return error_set(error,
                         "%s: it has %zu bytes, and a list may have %d MiB at most; name a text "
                         "file with one entry a line",
                         path, file->size, LIST_FILE_MIB_MAX);
    if (memchr(file->bytes, '\0', file->size))
        return error_set(error, "%s: it holds NUL bytes; name a UTF-8 file with one entry a line",
                         path);
    return true;
}

static bool add_lines(struct filter *filter, word_list *words, const char *path,
                      struct error *error)
{
    struct mapped_file file;

    if (!file_map(&file, path, error))
        return false;
    if (!check_list_file(&file, path, error)) {
        file_unmap(&file);
        return false;
    }

    const char *at = (const char *)file.bytes, *end = at + file.size;

    if (file.size >= 3 && memcmp(at, "\xef\xbb\xbf", 3) == 0)
        at += 3;
    for (const char *stop; at < end; at = stop + (stop < end)) {
        stop = memchr(at, '\n', (size_t)(end - at));
        stop = stop ? stop : end;
        add_word(filter, words, at, stop);
    }
    file_unmap(&file);
    return true;
}

/* A comma inside brackets belongs to a C++ name. */
static const char *end_of_word(const char *text)
{
    const char *at = text;
    int depth = 0;

    for (; *at && (*at != ',' || depth > 0); at++)
        depth += !!strchr("<([", *at) - !!strchr(">)]", *at);
    return depth > 0 ? strchrnul(text, ',') : at;
}

/* A word `file://PATH` stands for the lines of that file. */
static bool split(struct filter *filter, const char *list, word_list *words, struct error *error)
{
    static const char scheme[] = "file://";

    for (const char *end; *list; list = end + (*end == ',')) {
        end = end_of_word(list);
        if (strncmp(list, scheme, strlen(scheme)) != 0) {
            add_word(filter, words, list, end);
            continue;
        }
        list += strlen(scheme);
        if (!add_lines(filter, words, arena_copy(&filter->arena, list, (size_t)(end - list)),
                       error))
            return false;
    }
    return words->count || error_set(error, "the list is empty");
}

static bool same_name(const void *value, const void *wanted)
{
    return strcmp(value, wanted) == 0;
}

static bool has_name(const struct table *names, const char *name)
{
    return table_find(names, hash_bytes(name, strlen(name)), same_name, name);
}

static bool add_name(struct table *names, const char *name)
{
    if (!has_name(names, name))
        table_add(names, hash_bytes(name, strlen(name)), (void *)name);
    return true;
}

static bool add_range(range_list *ranges, const char *word, struct error *error)
{
    struct filter_range range = {0};
    const char *end = options_number(word, &range.first);

    range.last = range.first;
    if (end && *end == '-')
        end = options_number(end + 1, &range.last);
    if (!end || *end || range.last < range.first)
        return error_set(error, "'%s' is no number or range; write a list such as 0,2-3", word);
    vec_push(ranges, range);
    return true;
}

/* "cycles" also names "cycles:u" and "cycles/period=1000/". */
static bool names_event(const char *word, const struct event *event)
{
    size_t length = strlen(word);

    return strncmp(event->name, word, length) == 0 && strchr(":/", event->name[length]);
}

static bool add_event(struct filter *filter, const struct recording *recording, const char *word,
                      struct error *error)
{
    bool exact = false, found = false;
    struct buffer known = {0};

    if (!recording)
        return true;
    vec_each(event, &recording->events)
        exact |= strcmp((*event)->name, word) == 0;
    vec_each(event, &recording->events) {
        buffer_printf(&known, "%s%s", known.count ? ", " : "", (*event)->name);
        if (exact ? strcmp((*event)->name, word) == 0 : names_event(word, *event)) {
            table_put(&filter->events, (*event)->index, *event);
            found = true;
        }
    }
    if (!found)
        error_set(error, "the recording has no event '%s'; it has %s", word, buffer_text(&known));
    vec_deinit(&known);
    return found;
}

/* Seconds with up to nine decimals. No digits at all leave `*time` as it is. */
static const char *parse_seconds(const char *at, uint64_t *time)
{
    if (!isdigit((unsigned char)*at))
        return at;
    for (*time = 0; isdigit((unsigned char)*at) && *time < UINT64_MAX / 20; at++)
        *time = *time * 10 + (uint64_t)(*at - '0') * second;
    if (*at == '.')
        for (uint64_t unit = second / 10; isdigit((unsigned char)*++at) && unit; unit /= 10)
            *time += (uint64_t)(*at - '0') * unit;
    return at;
}

static const char *parse_percent(const char *at, double *percent)
{
    char *end;

    *percent = strtod(at, &end);
    return isdigit((unsigned char)*at) && *end == '%' ? end + 1 : NULL;
}

/* "10%" and "10%/2" are the first and second tenth; "10%-20%" is the second too. */
static const char *parse_share(const char *at, const struct recording *recording,
                               struct filter_range *range)
{
    double from = 0, to = 0;
    uint64_t slice = 1;

    at = parse_percent(at, &to);
    if (at && *at == '-') {
        from = to;
        at = parse_percent(at + 1, &to);
    } else if (at && *at == '/') {
        at = options_number(at + 1, &slice);
        from = to * ((double)slice - 1);
        to *= (double)slice;
    }
    if (!at || from < 0 || from >= to || to > 100.000001)
        return NULL;
    if (recording) {
        uint64_t start = recording->first_sample_time;
        double hundredth = (double)((recording->last_sample_time - start) & INT64_MAX) / 100;

        range->first = start + (uint64_t)(from * hundredth + 0.5);
        range->last = to >= 100 ? UINT64_MAX : start + (uint64_t)(to * hundredth + 0.5) - 1;
    }
    return at;
}

static int compare_ranges(const void *left, const void *right)
{
    const struct filter_range *a = left, *b = right;

    return (a->first > b->first) - (a->first < b->first);
}

static bool parse_times(range_list *times, const char *text, const struct recording *recording,
                        struct error *error)
{
    bool shares = strchr(text, '%');
    const char *at = text;

    if (shares && recording && !recording->last_sample_time)
        return error_set(error, "--time: the recording doesn't state its first and last times; "
                                "give START,STOP in seconds");
    do {
        struct filter_range range = {0, UINT64_MAX};

        if (shares)
            at = parse_share(at, recording, &range);
        else if (*(at = parse_seconds(at, &range.first)) == ',')
            at = parse_seconds(at + 1, &range.last);
        if (!at || at == text || !strchr(shares ? ", " : " ", *at) ||
            (!shares && range.last < range.first))
            return error_set(error,
                             "--time: '%s' is no range; write START,STOP in seconds, or "
                             "a share such as 10%%-20%% or 10%%/2",
                             text);
        vec_push(times, range);
        at += strspn(at, shares ? ", " : " ");
    } while (*at);
    vec_sort(times, compare_ranges);
    return true;
}

static void add_option_text(struct filter *filter, const char *option, const char *value)
{
    if (!value)
        return;
    buffer_printf(&filter->text, "%s%s %s", filter->text.count ? " " : "", option, value);
    text_clean(buffer_text(&filter->text));
    filter->text.count = strlen(filter->text.items);
}

static bool parse_lists(struct filter *filter, const struct filter_options *options,
                        const struct recording *recording, struct error *error)
{
    const struct {
        const char *option, *list;
        range_list *numbers;
        struct table *names;
    } lists[] = {
        {"--cpu", options->cpus, &filter->cpus, NULL},
        {"--pid", options->pids, &filter->pids, NULL},
        {"--tid", options->tids, &filter->tids, NULL},
        {"--comms", options->comms, NULL, &filter->comms},
        {"--dsos", options->objects, NULL, &filter->objects},
        {"--symbols", options->symbols, NULL, &filter->symbols},
        {"--event", options->events, NULL, NULL},
    };

    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        word_list words = {0};
        bool ok = !lists[i].list || split(filter, lists[i].list, &words, error);

        for (size_t n = 0; ok && n < words.count; n++)
            ok = lists[i].numbers ? add_range(lists[i].numbers, words.items[n], error)
                 : lists[i].names ? add_name(lists[i].names, words.items[n])
                                  : add_event(filter, recording, words.items[n], error);
        add_option_text(filter, lists[i].option, lists[i].list);
        vec_deinit(&words);
        if (!ok)
            return error_prefix(error, "%s", lists[i].option);
    }
    return true;
}

static bool check_cpus(const struct recording *recording, struct error *error)
{
    vec_each(event, &recording->events)
        if ((*event)->attr.sample_type & PERF_SAMPLE_CPU)
            return true;
    return error_set(error, "--cpu: the samples don't say which CPU they are from; record with "
                            "--sample-cpu or -a");
}

struct filter *filter_create(const struct filter_options *options,
                             const struct recording *recording, struct error *error)
{
    struct filter *filter = memory_alloc(1, sizeof *filter);

    add_option_text(filter, "--time", options->time);
    if (parse_lists(filter, options, recording, error) &&
        (!options->time || parse_times(&filter->times, options->time, recording, error)) &&
        (!options->cpus || !recording || check_cpus(recording, error)))
        return filter;
    filter_destroy(filter);
    return NULL;
}

void filter_destroy(struct filter *filter)
{
    if (!filter)
        return;
    vec_deinit(&filter->text);
    vec_deinit(&filter->uncovered);
    vec_deinit(&filter->times);
    vec_deinit(&filter->cpus);
    vec_deinit(&filter->pids);
    vec_deinit(&filter->tids);
    table_deinit(&filter->comms);
    table_deinit(&filter->objects);
    table_deinit(&filter->symbols);
    table_deinit(&filter->events);
    arena_deinit(&filter->arena);
    free(filter);
}

bool filter_is_set(const struct filter *filter)
{
    return filter->text.count;
}

bool filter_chooses_part(const struct filter *filter)
{
    return filter->times.count || filter->cpus.count;
}

const char *filter_text(const struct filter *filter)
{
    return filter->text.count ? filter->text.items : "";
}

static bool allows(const range_list *ranges, uint64_t number)
{
    vec_each(range, ranges)
        if (number >= range->first && number <= range->last)
            return true;
    return !ranges->count;
}

static bool cut_to(const range_list *times, struct resolved_sample *sample)
{
    uint64_t from = sample->time, end = from + sample->period;

    sample->period = 0;
    vec_each(range, times) {
        uint64_t start = range->first > from ? range->first : from;
        uint64_t stop = range->last < end ? range->last : end;

        if (start < stop) {
            sample->time = sample->period ? sample->time : start;
            sample->period += stop - start;
            from = stop;
        }
    }
    return sample->period > 0;
}

static bool covers(const struct filter *filter, struct resolved_sample *sample)
{
    if (!allows(&filter->cpus, (uint64_t)sample->cpu))
        return false;
    if (sample->lasts && filter->times.count)
        return cut_to(&filter->times, sample);
    return !sample->time || allows(&filter->times, sample->time);
}

bool filter_covers(struct filter *filter, struct resolved_sample *sample)
{
    unsigned event = sample->event->index;
    uint64_t period = sample->period;
    bool covered = covers(filter, sample);

    if (event >= filter->uncovered.count)
        vec_resize(&filter->uncovered, event + 1);
    filter->uncovered.items[event].samples += !covered;
    filter->uncovered.items[event].period += period - (covered ? sample->period : 0);
    return covered;
}

struct weight filter_uncovered(const struct filter *filter, const struct event *event)
{
    return event->index < filter->uncovered.count ? filter->uncovered.items[event->index]
                                                  : (struct weight){0};
}

bool filter_shows_event(const struct filter *filter, const struct event *event)
{
    return !filter->events.count || table_get(&filter->events, event->index);
}

static bool shows_object(const struct filter *filter, const struct frame *leaf)
{
    return !filter->objects.count || has_name(&filter->objects, frame_object_name(leaf)) ||
           (leaf->object && has_name(&filter->objects, leaf->object->path));
}

/* The sampled instruction is in its real function, and in any that were inlined there. */
static bool shows_symbol(const struct filter *filter, const struct stack *stack)
{
    char spare[24];

    if (!filter->symbols.count || has_name(&filter->symbols, frame_name(stack->leaf, spare)))
        return true;
    for (const struct frame *const *frame = stack->frames;
         (*frame)->symbol && (*frame)->symbol->inlined; frame++)
        if (has_name(&filter->symbols, (*frame)->symbol->name))
            return true;
    return false;
}

void filter_time_span(const struct filter *filter, uint64_t *first, uint64_t *last)
{
    vec_each(range, &filter->times) {
        if (range == filter->times.items)
            *first = *last = range->first;
        *last = range->last > *last ? range->last : *last;
    }
}

uint64_t filter_time_within(const struct filter *filter, uint64_t time)
{
    return allows(&filter->times, time) ? time : filter->times.items[0].first;
}

bool filter_chooses_tasks(const struct filter *filter)
{
    return filter->pids.count || filter->tids.count || filter->comms.count;
}

bool filter_chooses_stacks(const struct filter *filter)
{
    return filter->objects.count || filter->symbols.count;
}

bool filter_covers_cpu(const struct filter *filter, int cpu)
{
    return allows(&filter->cpus, (uint64_t)cpu);
}

bool filter_covers_any_of(const struct filter *filter, uint64_t start, uint64_t end)
{
    vec_each(range, &filter->times)
        if (range->first <= end && start <= range->last)
            return true;
    return !filter->times.count;
}

uint64_t filter_time_overlap(const struct filter *filter, uint64_t start, uint64_t length)
{
    struct resolved_sample sample = {.time = start, .period = length};

    if (filter->times.count)
        cut_to(&filter->times, &sample);
    return sample.period;
}

bool filter_shows_cpu(const struct filter *filter, int cpu)
{
    return allows(&filter->cpus, (uint64_t)cpu);
}

bool filter_shows_task(const struct filter *filter, const struct task *task)
{
    return allows(&filter->pids, (uint64_t)task->pid) &&
           allows(&filter->tids, (uint64_t)task->tid) &&
           (!filter->comms.count || has_name(&filter->comms, task->comm));
}

bool filter_shows_frame(const struct filter *filter, const struct frame *frame)
{
    char spare[24];

    return shows_object(filter, frame) &&
           (!filter->symbols.count || has_name(&filter->symbols, frame_name(frame, spare)));
}

bool filter_shows_stack(const struct filter *filter, const struct stack *stack)
{
    return shows_object(filter, stack->leaf) && shows_symbol(filter, stack);
}

bool filter_shows(const struct filter *filter, const struct resolved_sample *sample)
{
    return filter_shows_event(filter, sample->event) && filter_shows_task(filter, sample->task) &&
           filter_shows_stack(filter, sample->stack);
}
