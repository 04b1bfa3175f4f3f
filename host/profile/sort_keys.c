/* The keys that a histogram can be summed by. */
#include <inttypes.h>
#include <strings.h>

#include "host/base/memory.h"
#include "host/base/words.h"
#include "host/profile/data_keys.h"

static struct sort_value comm_value(const struct histogram_entry *entry)
{
    return (struct sort_value){.text = entry->task->comm};
}

static void comm_print(struct buffer *out, const struct histogram_entry *entry)
{
    buffer_add_text(out, entry->task->comm);
}

static struct sort_value pid_value(const struct histogram_entry *entry)
{
    return (struct sort_value){.number = (uint32_t)entry->task->pid};
}

static void pid_print(struct buffer *out, const struct histogram_entry *entry)
{
    buffer_printf(out, "%7d:%s", entry->task->pid, entry->task->comm);
}

static struct sort_value tid_value(const struct histogram_entry *entry)
{
    return (struct sort_value){.number = (uint32_t)entry->task->tid};
}

static void tid_print(struct buffer *out, const struct histogram_entry *entry)
{
    buffer_printf(out, "%7d:%s", entry->task->tid, entry->task->comm);
}

static struct sort_value cpu_value(const struct histogram_entry *entry)
{
    return (struct sort_value){.number = (uint32_t)entry->cpu};
}

static void cpu_print(struct buffer *out, const struct histogram_entry *entry)
{
    buffer_printf(out, "%.3d", entry->cpu);
}

static struct sort_value object_value(const struct histogram_entry *entry)
{
    return (struct sort_value){.text = frame_object_name(entry->frame)};
}

static void object_print(struct buffer *out, const struct histogram_entry *entry)
{
    buffer_add_text(out, frame_object_name(entry->frame));
}

static struct sort_value symbol_value(const struct histogram_entry *entry)
{
    const struct frame *frame = entry->frame;

    if (frame->symbol)
        return (struct sort_value){.text = frame->symbol->name, .owner = frame->symbol};
    return (struct sort_value){.number = frame->address, .owner = frame->object};
}

/* As "%#.16x" would, which is too slow for a million unknown callers. */
static void add_address(struct buffer *out, uint64_t address)
{
    buffer_add_text(out, address ? "0x" : "");

    char *digits = buffer_extend(out, 16);

    for (int i = 15; i >= 0; i--, address >>= 4)
        digits[i] = "0123456789abcdef"[address & 15];
}

static void symbol_print(struct buffer *out, const struct histogram_entry *entry)
{
    const struct frame *frame = entry->frame;

    buffer_add_text(out, frame->kernel ? "[k] " : "[.] ");
    if (!frame->symbol) {
        add_address(out, frame->address);
        return;
    }
    buffer_add_text(out, frame->symbol->name);
    if (frame->symbol->inlined)
        buffer_add_text(out, " (inlined)");
}

/* A sampled instruction is on its innermost line, whichever function it is counted under. */
static struct source_line line_of(const struct histogram_entry *entry)
{
    const struct frame *frame = entry->frame;

    return frame_source_line(frame,
                             !frame->is_return && !(frame->symbol && frame->symbol->inlined));
}

static struct sort_value line_value(const struct histogram_entry *entry)
{
    struct source_line line = line_of(entry);

    if (line.name)
        return (struct sort_value){.text = line.name, .number = line.line};
    return (struct sort_value){.number = entry->frame->address, .owner = entry->frame->object};
}

static void line_print(struct buffer *out, const struct histogram_entry *entry)
{
    const struct frame *frame = entry->frame;
    struct source_line line = line_of(entry);

    if (line.name)
        buffer_printf(out, "%s:%u", line.name, line.line);
    else if (frame->symbol && !frame->symbol->inlined)
        buffer_printf(out, "%s+%" PRIu64, frame->symbol->name,
                      frame->address - frame->symbol->start);
    else
        buffer_printf(out, "%s[%" PRIx64 "]", frame_object_name(frame), frame->address);
}

static struct sort_value file_value(const struct histogram_entry *entry)
{
    const char *name = line_of(entry).name;

    return (struct sort_value){.text = name ? name : "[unknown]"};
}

static void file_print(struct buffer *out, const struct histogram_entry *entry)
{
    buffer_add_text(out, file_value(entry).text);
}

static const struct sort_key keys[] = {
    {"comm", "Command", comm_print, comm_value, .alias = "command"},
    {"pid", "    Pid:Command", pid_print, pid_value, .names_thread = true, .alias = "tgid"},
    {"tid", "    Tid:Command", tid_print, tid_value, .names_thread = true, .alias = "thread"},
    {"cpu", "CPU", cpu_print, cpu_value, .of_frame = false},
    {"dso", "Shared Object", object_print, object_value, .of_frame = true, .alias = "object"},
    {"sym", "Symbol", symbol_print, symbol_value, .of_frame = true, .alias = "symbol"},
    {"srcline", "Source:Line", line_print, line_value, .of_frame = true},
    {"srcfile", "Source File", file_print, file_value, .of_frame = true},
};

enum { ALL_KEYS = COUNT_OF(keys) + DATA_KEYS };

static const struct sort_key *key_at(size_t index)
{
    return index < COUNT_OF(keys) ? &keys[index] : &data_keys[index - COUNT_OF(keys)];
}

static bool is_named(const char *name, const char *word, size_t length)
{
    return name && strncasecmp(name, word, length) == 0 && !name[length];
}

const struct sort_key *sort_key_find(const char *word, size_t length)
{
    for (size_t i = 0; i < ALL_KEYS; i++)
        if (is_named(key_at(i)->name, word, length) || is_named(key_at(i)->alias, word, length))
            return key_at(i);
    return NULL;
}

bool sort_order_has(const struct sort_order *order, const char *name)
{
    for (size_t i = 0; i < order->count; i++)
        if (strcmp(order->keys[i]->name, name) == 0)
            return true;
    return false;
}

void sort_order_add(struct sort_order *order, const struct sort_key *key)
{
    _Static_assert((int)ALL_KEYS <= SORT_KEYS_MAX, "every key fits in an order once");
    if (!sort_order_has(order, key->name))
        order->keys[order->count++] = key;
}

static bool unknown_key(const char *word, size_t length, struct error *error)
{
    struct buffer names = {0};

    for (size_t i = 0; i < ALL_KEYS; i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", key_at(i)->name);
    error_set(error, "'%.*s' is not a sort key; the keys are %s", (int)length, word,
              buffer_text(&names));
    vec_deinit(&names);
    return false;
}

static bool add_keys(struct sort_order *order, const char *text, struct error *error)
{
    for (size_t length; (length = word_next(&text)); text += length) {
        const struct sort_key *key = sort_key_find(text, length);

        if (key)
            sort_order_add(order, key);
        else if (!is_named("overhead", text, length)) /* That always comes first anyway. */
            return unknown_key(text, length, error);
    }
    return true;
}

bool sort_order_parse(struct sort_order *order, const char *text, struct error *error)
{
    order->count = 0;
    if (!text || *text == '+')
        add_keys(order, "comm,dso,sym", error);
    if (text && !add_keys(order, text + (*text == '+'), error))
        return false;
    return order->count || unknown_key(text, strlen(text ? text : ""), error);
}
