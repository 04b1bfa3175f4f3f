/* Puts the markup, the style, the script and the content together. */
#include "host/base/text.h"
#include "host/view/common/compress.h"
#include "host/view/page/content.h"

/* The assembler reads these files, so page.mk names them as this object's prerequisites. */
#define FILE_TEXT(name) ".incbin \"host/view/page/" name "\"\n"
#define EMBED(symbol, files)                                                      \
    __asm__(".pushsection .rodata\n" #symbol ":\n" files ".byte 0\n.popsection"); \
    extern const char symbol[] __attribute__((visibility("hidden")))

/* NOLINTBEGIN(bugprone-macro-parentheses) */
/* clang-format off */
EMBED(page_markup, FILE_TEXT("page.html"));
EMBED(page_style, FILE_TEXT("page.css") FILE_TEXT("views.css") FILE_TEXT("narrow.css"));
EMBED(page_script,
      FILE_TEXT("dom.js") FILE_TEXT("model.js") FILE_TEXT("calls.js") FILE_TEXT("timeline.js")
      FILE_TEXT("address.js") FILE_TEXT("search.js") FILE_TEXT("flame_matches.js")
      FILE_TEXT("flame.js") FILE_TEXT("table.js") FILE_TEXT("functions.js") FILE_TEXT("changes.js")
      FILE_TEXT("annotation.js") FILE_TEXT("facts.js") FILE_TEXT("heap.js")
      FILE_TEXT("schedule_model.js") FILE_TEXT("schedule_plot.js") FILE_TEXT("schedule_details.js")
      FILE_TEXT("schedule.js") FILE_TEXT("app.js"));
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses) */

/* The JSON, a NUL and the columns, gzipped. */
static bool pack(struct page_content *content, struct buffer *packed, struct error *error)
{
    buffer_add(&content->json, "}", sizeof "}");
    for (size_t i = 0; i < PAGE_COLUMNS; i++) {
        buffer_add(&content->json, content->columns[i].items, content->columns[i].count);
        vec_deinit(&content->columns[i]);
    }
    return compress_output(packed, &content->json, error);
}

static void add_lines(struct buffer *out, char *text)
{
    for (char *line; (line = strsep(&text, "\n"));) {
        text_add_xml(out, line);
        vec_push(out, '\n');
    }
}

static bool is_slot(const char *at, const char *name)
{
    return strncmp(at, name, strlen(name)) == 0;
}

/* The markup has slots such as {{title}}. What fills them isn't searched for more. */
static void fill_markup(struct buffer *out, struct page_content *content,
                        const struct buffer *packed)
{
    const char *at = page_markup;

    for (const char *slot; (slot = strstr(at, "{{")); at = strstr(slot, "}}") + 2) {
        buffer_add(out, at, (size_t)(slot - at));
        if (is_slot(slot, "{{title}}"))
            text_add_xml(out, content->title);
        else if (is_slot(slot, "{{style}}"))
            buffer_add_text(out, page_style);
        else if (is_slot(slot, "{{script}}"))
            buffer_add_text(out, page_script);
        else if (is_slot(slot, "{{fallback}}"))
            add_lines(out, buffer_text(&content->fallback));
        else if (is_slot(slot, "{{data}}"))
            text_add_base64(out, (const uint8_t *)packed->items, packed->count);
    }
    buffer_add_text(out, at);
}

bool page_content_write(struct page_content *content, FILE *out, struct error *error)
{
    struct buffer packed = {0}, page = {0};
    bool ok = pack(content, &packed, error);

    if (ok) {
        fill_markup(&page, content, &packed);
        fwrite(page.items, 1, page.count, out);
    }
    vec_deinit(&page);
    vec_deinit(&packed);
    vec_deinit(&content->json);
    vec_deinit(&content->fallback);
    return ok;
}
