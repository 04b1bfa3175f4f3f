#include "host/view/text/lock_contention.h"

#include <inttypes.h>

#include "host/analysis/lock_waits.h"
#include "host/base/memory.h"
#include "host/base/words.h"
#include "host/profile/notes.h"

static const struct {
    const char *name, *heading;
    int width;
} columns[LOCK_COLUMNS] = {
    {"contended", "contended", 10}, {"wait_total", "total wait", 12}, {"wait_max", "max wait", 12},
    {"wait_min", "min wait", 12},   {"avg_wait", "avg wait", 12},
};

/* The task, the stack and the flags are those of its first wait. */
struct lock_row {
    uint64_t key, flags, ended, values[LOCK_COLUMNS], sort_value;
    size_t order;
    const struct task *task;
    const struct stack *stack;
};

struct lock_table {
    const struct lock_style *style;
    const struct event *event;
    struct table by_key;
    VEC(struct lock_row *) rows;
    struct arena arena;
    uint64_t without_caller;
};

static bool parse_column(const char *word, size_t length, enum lock_column *column,
                         struct error *error)
{
    for (*column = 0; *column < LOCK_COLUMNS; ++*column)
        if (word_is(columns[*column].name, word, length))
            return true;
    return error_set(error, "'%.*s' is none of contended, wait_total, wait_max, wait_min, avg_wait",
                     (int)length, word);
}

static void add_column(struct lock_style *style, enum lock_column column)
{
    for (unsigned i = 0; i < style->column_count; i++)
        if (style->columns[i] == column)
            return;
    style->columns[style->column_count++] = column;
}

bool lock_style_choose(struct lock_style *style, const char *fields, const char *key,
                       struct error *error)
{
    const char *type = style->types ?: "";
    enum lock_column column;

    for (size_t length; (length = word_next(&fields)); fields += length) {
        if (!parse_column(fields, length, &column, error))
            return error_prefix(error, "--field");
        add_column(style, column);
    }
    if (!parse_column(key, strlen(key), &style->key, error))
        return error_prefix(error, "--key");
    add_column(style, style->key);
    for (size_t length; (length = word_next(&type)); type += length)
        if (!lock_type_is(ANY_LOCK, type, length))
            return error_set(error,
                             "--type-filter: '%.*s' is no kind of lock, such as mutex, spinlock, "
                             "rwsem or rwlock:R",
                             (int)length, type);
    return true;
}

static unsigned depth_of(const struct lock_style *style, const struct stack *stack)
{
    return stack->depth < style->max_stack ? stack->depth : (unsigned)style->max_stack;
}

static const struct frame *caller_of(const struct lock_style *style, const struct stack *stack)
{
    for (uint64_t i = style->stack_skip; i < depth_of(style, stack); i++)
        if (stack->frames[i]->symbol && !lock_is_taken_in(stack->frames[i]))
            return stack->frames[i];
    return NULL;
}

/* As in perf, a caller has a row for each path that leads to it. */
static uint64_t key_of(const struct lock_style *style, const struct resolved_sample *sample)
{
    const struct stack *stack = sample->stack;
    uint64_t hash = 0;

    if (style->by_thread)
        return (uint32_t)sample->task->tid;
    if (style->by_address)
        return sample->fields[LOCK_ADDRESS];
    for (uint64_t i = style->stack_skip; i < depth_of(style, stack); i++)
        if (!lock_is_taken_in(stack->frames[i]))
            hash = hash_mix(hash, stack->frames[i]->id + 1);
    /* Without a caller, at least the kinds of lock stay apart. */
    return caller_of(style, stack) ? hash
                                   : hash_bytes(lock_type_name(sample->fields[LOCK_FLAGS]),
                                                strlen(lock_type_name(sample->fields[LOCK_FLAGS])));
}

static bool has_type(const char *types, uint64_t flags)
{
    for (size_t length; (length = word_next(&types)); types += length)
        if (lock_type_is(flags, types, length))
            return true;
    return false;
}

static bool has_function(const char *parts, const struct stack *stack)
{
    for (size_t length; (length = word_next(&parts)); parts += length) {
        for (unsigned i = 0; i < stack->depth; i++) {
            const struct symbol *symbol = stack->frames[i]->symbol;

            if (symbol && memmem(symbol->name, strlen(symbol->name), parts, length))
                return true;
        }
    }
    return false;
}

static struct lock_row *find_row(struct lock_table *table, const struct resolved_sample *sample)
{
    uint64_t key = key_of(table->style, sample);
    struct lock_row *row = table_get(&table->by_key, key);

    if (!row) {
        row = arena_new(&table->arena, struct lock_row);
        *row = (struct lock_row){key, sample->fields[LOCK_FLAGS], .order = table->rows.count,
                                 .stack = sample->stack};
        table_add(&table->by_key, key, row);
        vec_push(&table->rows, row);
    }
    row->task = sample->task;
    return row;
}

static void take_wait(void *context, const struct resolved_sample *sample)
{
    struct lock_table *table = context;
    const struct lock_style *style = table->style;

    if (sample->event != table->event ||
        (style->types && !has_type(style->types, sample->fields[LOCK_FLAGS])) ||
        (style->functions && !has_function(style->functions, sample->stack)))
        return;

    struct lock_row *row = find_row(table, sample);
    uint64_t *values = row->values;

    table->without_caller += !caller_of(style, sample->stack);
    values[LOCK_CONTENDED]++;
    if (sample->fields[LOCK_HAS_ENDED]) {
        if (!row->ended++ || sample->period < values[LOCK_WAIT_MIN])
            values[LOCK_WAIT_MIN] = sample->period;
        if (sample->period > values[LOCK_WAIT_MAX])
            values[LOCK_WAIT_MAX] = sample->period;
        values[LOCK_WAIT_TOTAL] += sample->period;
        values[LOCK_WAIT_MEAN] = values[LOCK_WAIT_TOTAL] / row->ended;
    }
    row->sort_value = values[style->key];
}

static int compare_rows(const void *left, const void *right)
{
    const struct lock_row *a = *(struct lock_row *const *)left;
    const struct lock_row *b = *(struct lock_row *const *)right;

    if (a->sort_value != b->sort_value)
        return a->sort_value > b->sort_value ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

/* In single precision, which gives perf's last digit. */
static void print_time(FILE *file, uint64_t nanoseconds, int width)
{
    static const char units[][3] = {"us", "ms", "s ", "m ", "h "};
    static const float sizes[] = {1e3F, 1e6F, 1e9F, 60e9F, 3600e9F};
    size_t larger = 0;

    while (larger < COUNT_OF(sizes) && (float)nanoseconds >= sizes[larger])
        larger++;
    if (larger)
        fprintf(file, "%*.2f %s ", width - 3, (double)((float)nanoseconds / sizes[larger - 1]),
                units[larger - 1]);
    else
        fprintf(file, "%*" PRIu64 " ns ", width - 3, nanoseconds);
}

static void print_frame(FILE *file, const struct frame *frame)
{
    if (!frame || !frame->symbol)
        fputs("Unknown\n", file);
    else if (frame->address == frame->symbol->start)
        fprintf(file, "%s\n", frame->symbol->name);
    else
        fprintf(file, "%s+%#" PRIx64 "\n", frame->symbol->name,
                frame->address - frame->symbol->start);
}

static void print_row(FILE *file, const struct lock_style *style, const struct lock_row *row)
{
    for (unsigned i = 0; i < style->column_count; i++) {
        enum lock_column column = style->columns[i];

        if (column == LOCK_CONTENDED)
            fprintf(file, "%*" PRIu64 " ", columns[column].width, row->values[column]);
        else
            print_time(file, row->values[column], columns[column].width);
    }
    if (style->by_thread) {
        fprintf(file, "  %10d   %s\n", row->task->tid, row->task->comm);
    } else if (style->by_address) {
        fprintf(file, "  %016" PRIx64 "   (%s)\n", row->key, lock_type_name(row->flags));
    } else {
        fprintf(file, "  %10s   ", lock_type_name(row->flags));
        print_frame(file, caller_of(style, row->stack));
        for (unsigned i = 0; style->stacks && i < depth_of(style, row->stack); i++) {
            fprintf(file, "\t\t\t%#" PRIx64 "  ", row->stack->frames[i]->address);
            print_frame(file, row->stack->frames[i]);
        }
    }
}

static void print_heading(FILE *file, const struct lock_style *style)
{
    for (unsigned i = 0; i < style->column_count; i++)
        fprintf(file, "%*s ", columns[style->columns[i]].width, columns[style->columns[i]].heading);
    if (style->by_address)
        fprintf(file, "  %16s   %s\n\n", "address", "type");
    else
        fprintf(file, "  %10s   %s\n\n", style->by_thread ? "pid" : "type",
                style->by_thread ? "comm" : "caller");
}

static void print_table(FILE *file, struct input *input, struct lock_table *table)
{
    const struct lock_style *style = table->style;

    vec_sort(&table->rows, compare_rows);
    if (!style->quiet)
        print_heading(file, style);
    for (size_t i = 0; i < table->rows.count && i < style->entries; i++)
        print_row(file, style, table->rows.items[i]);
    fflush(file);
    if (table->without_caller && !style->by_thread && !style->by_address)
        notice(
            "%" PRIu64 " waits have no named caller, as when an ARM kernel has unwind tables; "
            "--threads and --lock-addr tell them apart, and 'record -g' adds the program's stack",
            table->without_caller);
    notes_print(
        &(struct profile){input->recording, .provenance = pipeline_provenance(input->pipeline)},
        "");
}

bool lock_contention_print(FILE *file, struct input *input, const struct lock_style *style,
                           struct error *error)
{
    struct lock_table table = {style, .event = lock_waits_event(input->recording)};

    if (!table.event)
        return error_set(error,
                         "%s lacks lock:contention_begin and lock:contention_end, or is an export; "
                         "record with --lock",
                         input->name);

    bool done =
        input_run(input, &(struct pipeline_sink){.sample = take_wait, .context = &table}, error);

    if (done)
        print_table(file, input, &table);
    table_deinit(&table.by_key);
    vec_deinit(&table.rows);
    arena_deinit(&table.arena);
    return done;
}
