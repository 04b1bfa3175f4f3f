#include "host/symbols/symbol_lists.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "host/base/memory.h"
#include "host/symbols/decompress.h"

enum { LIST_MAX = 512 << 20, READ_SIZE = 1 << 20, LOWEST_CODE = 0x8000 };

/* Not mapped, because /proc/kallsyms and pipes can't be. */
static bool read_all(int fd, struct buffer *text, struct error *error)
{
    for (ssize_t size = -1; size;) {
        size = read(fd, buffer_extend(text, READ_SIZE), READ_SIZE);
        text->count -= READ_SIZE - (size > 0 ? size : 0);
        if (size < 0 && errno != EINTR)
            return error_set(error, "%m");
        if (text->count > LIST_MAX)
            return error_set(error, "larger than the limit of %d MB for a list of symbols",
                             LIST_MAX >> 20);
    }
    return true;
}

bool symbol_list_read(const char *path, struct buffer *text, struct error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return error_set(error, "%s: %m", path);

    bool ok = read_all(fd, text, error);

    close(fd);
    if (ok && is_compressed_data((const uint8_t *)text->items, text->count)) {
        struct buffer compressed = *text;

        *text = (struct buffer){0};
        ok = decompress((const uint8_t *)compressed.items, compressed.count, text, error);
        vec_deinit(&compressed);
    }
    return ok || error_prefix(error, "%s", path);
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

static char *skip_blanks(char *at)
{
    while (is_blank(*at))
        at++;
    return at;
}

/* Ends the word at `*at`, and moves on to the next. */
static char *take_word(char **at)
{
    char *word = *at;
    char *end = word + strcspn(word, " \t");

    *at = skip_blanks(end);
    *end = '\0';
    return word;
}

/* Needs a word after the number. strtoull() would double the time that kallsyms takes. */
static bool take_hex(char **at, uint64_t *value)
{
    char *start = *at + ((*at)[0] == '0' && ((*at)[1] | 0x20) == 'x' ? 2 : 0);
    char *end = start;

    for (*value = 0;; end++) {
        unsigned digit = (unsigned)*end - '0', letter = (unsigned)(*end | 0x20) - 'a';

        if (digit > 9 && letter > 5)
            break;
        *value = *value << 4 | (digit > 9 ? letter + 10 : digit);
    }
    *at = skip_blanks(end);
    return end > start && end - start <= 16 && *at > end;
}

typedef bool line_fn(void *context, char *line);

/* Gives `parse` each line that isn't empty, without its outer blanks. A title or a shell's prompt
 * around the list is harmless, but a damaged line inside it may have been a function. `skip`, if
 * it isn't NULL, is called after the next good line. */
static void parse_lines(struct buffer *text, const char *name, line_fn *parse,
                        void (*skip)(void *context), void *context)
{
    char *at = buffer_text(text), *end = at + text->count;
    size_t first_odd = 0, odd = 0, damaged = 0;
    bool started = false;

    if (strncmp(at, "\xef\xbb\xbf", 3) == 0)
        at += 3;

    char separator = memchr(at, '\n', end - at) ? '\n' : '\r';

    for (size_t number = 1; at < end; number++) {
        char *line = at, *last = memchr(at, separator, end - at);

        last = last ? last : end;
        at = last + (last < end);
        while (last > line && is_blank(last[-1]))
            last--;
        *last = '\0';
        if (last == line)
            continue;
        if (parse(context, skip_blanks(line))) {
            if (skip && damaged != odd)
                skip(context);
            started = true;
            damaged = odd;
        } else if (started && odd++ == 0) {
            first_odd = number;
        }
    }
    if (damaged)
        notice("%s: line %zu is no symbol (%zu such in all), so names near it are missing; "
               "copy the file again",
               name, first_odd, damaged);
}

static bool is_part(const void *value, const void *module)
{
    return strcmp(((const struct kallsyms_part *)value)->module, module) == 0;
}

static struct kallsyms_part *find_part(const struct kallsyms *list, const char *module)
{
    return table_find(&list->parts, hash_bytes(module, strlen(module)), is_part, module);
}

struct symbol_table *kallsyms_table(const struct kallsyms *list, const char *module)
{
    struct kallsyms_part *part = find_part(list, module);

    return part ? &part->table : NULL;
}

struct kallsyms_reader {
    struct kallsyms *list;
    struct kallsyms_part *part; /* The last line's. */
    size_t functions, hidden;
};

static struct symbol_table *table_for(struct kallsyms_reader *reader, const char *module)
{
    if (!reader->part || !is_part(reader->part, module))
        reader->part = find_part(reader->list, module);
    if (!reader->part) {
        reader->part = memory_alloc(1, sizeof *reader->part);
        *reader->part = (struct kallsyms_part){module, {.later_wins = true}};
        table_add(&reader->list->parts, hash_bytes(module, strlen(module)), reader->part);
    }
    return &reader->part->table;
}

/* Linker symbols, such as __softirqentry_text_start, share an address with a real function. */
static bool is_linker_symbol(const char *name)
{
    return name[0] == '_' && (strstr(name, "text_start") || strstr(name, "text_end") ||
                              strcmp(name, "_text") == 0 || strcmp(name, "_stext") == 0 ||
                              strcmp(name, "_sinittext") == 0 || strcmp(name, "__init_begin") == 0);
}

/* ADDRESS TYPE NAME [MODULE] */
static bool parse_kallsyms_line(void *context, char *at)
{
    struct kallsyms_reader *reader = context;
    const char *line = at;
    uint64_t address;

    if (!take_hex(&at, &address) || at - line < (ptrdiff_t)sizeof "00000000")
        return false;

    const char *type = take_word(&at), *name = take_word(&at);
    char *module = take_word(&at);
    size_t length = strlen(module);

    if (strlen(type) != 1 || !*name || (length && (*module != '[' || module[length - 1] != ']')))
        return false;
    if (length) {
        module[length - 1] = '\0';
        module++;
    } else if (strcmp(name, "_text") == 0) {
        reader->list->text = address;
    } else if (strcmp(name, "_stext") == 0) {
        reader->list->stext = address;
    }

    bool code =
        strchr("tTwW", *type) && strcmp(name, "_etext") != 0 && strcmp(name, "_einittext") != 0;

    /* A kernel may list its exception vectors by their offsets, as ARM's does. The last would reach
     * up to the kernel. */
    code &= !address || address >= LOWEST_CODE;
    reader->functions += code;
    reader->hidden += code && !address;
    if (address && name[0] != '$' && strncmp(name, ".L", 2) != 0 && (*type | 0x20) != 'a')
        symbol_table_add(table_for(reader, module), (struct symbol_entry){
                                                        .start = address,
                                                        .size = KALLSYMS_OPEN_ENDED,
                                                        .name = code ? name : NULL,
                                                        .priority = !is_linker_symbol(name),
                                                        .unsized = true,
                                                    });
    return true;
}

/* The function before a damaged line would reach over the one that was there. */
static void end_before_damage(void *context)
{
    const struct kallsyms_reader *reader = context;
    struct symbol_table *table = reader->part ? &reader->part->table : NULL;

    for (size_t i = table ? table->entries.count : 0; i >= 2; i--) {
        struct symbol_entry *before = &table->entries.items[i - 2];

        if (before->start != table->entries.items[table->entries.count - 2].start)
            break;
        before->name = NULL;
    }
}

bool kallsyms_parse(struct kallsyms *list, struct buffer *text, const char *name,
                    struct error *error)
{
    struct kallsyms_reader reader = {.list = list};

    parse_lines(text, name, parse_kallsyms_line, end_before_damage, &reader);
    if (!reader.functions)
        return error_set(error,
                         "%s: no line names a function, as \"c0100000 T _stext\" does; give a copy "
                         "of the board's /proc/kallsyms, as plain ASCII text",
                         name);
    if (reader.hidden == reader.functions)
        return error_set(error,
                         "%s: every address is zero; on the board, run `sysctl "
                         "kernel.kptr_restrict=0` and copy /proc/kallsyms again as root",
                         name);
    return true;
}

void kallsyms_deinit(struct kallsyms *list)
{
    table_each(slot, &list->parts) {
        struct kallsyms_part *part = slot->value;

        vec_deinit(&part->table.entries);
        free(part);
    }
    table_deinit(&list->parts);
    *list = (struct kallsyms){0};
}

/* START SIZE NAME, where the name may hold blanks. */
static bool parse_perf_map_line(void *map, char *at)
{
    struct jit_function function = {0};

    if (!take_hex(&at, &function.start) || !take_hex(&at, &function.size))
        return false;
    function.name = at;
    jit_map_add(map, &function);
    return true;
}

void perf_map_parse(struct jit_map *map, struct buffer *text, const char *name)
{
    parse_lines(text, name, parse_perf_map_line, NULL, map);
}

void jitdump_parse(struct jit_map *map, struct cursor file, bool is_timed)
{
    while (cursor_left(&file) >= JITDUMP_RECORD_HEAD) {
        struct jit_function function = {0};
        uint32_t size = jitdump_read(file.at, cursor_left(&file), file.big_endian, &function);
        struct cursor record = cursor_slice(&file, size);

        if (size < JITDUMP_RECORD_HEAD || file.failed)
            return;
        if (function.size && !function.moved_from) {
            cursor_seek(&record, (uint64_t)((const uint8_t *)function.name - record.start));
            function.name = cursor_string(&record);
            function.code = cursor_take(&record, function.size);
            function.code_size = function.code ? function.size : 0;
        }
        function.earliest = function.latest = is_timed ? function.latest : 0;
        jit_map_add(map, &function);
    }
}
