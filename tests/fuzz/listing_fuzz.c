/* The reader of objdump's output. The first byte chooses the CPU and how labels are renamed. */
#include <assert.h>

#include "host/annotation/listing.h"
#include "host/base/memory.h"
#include "host/base/text.h"

static bool rename_some(void *context, uint64_t address, const char *label, struct buffer *name)
{
    (void)context;
    if (address % 3 == 0)
        buffer_add_text(name, label);
    return address % 2;
}

static void assert_clean(const char *text)
{
    char *copy = text_clean(memory_strdup(text));

    assert(strcmp(copy, text) == 0);
    free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (!size)
        return 0;

    struct annotation *annotation = memory_alloc(1, sizeof *annotation);
    struct listing_options options = {.cpu = cpu_table[bytes[0] % cpu_table_count],
                                      .start = 1,
                                      .stop = UINT64_MAX,
                                      .name = "main",
                                      .rename = bytes[0] & 0x80 ? NULL : rename_some};

    listing_parse(annotation, (const char *)bytes + 1, size - 1, &options);
    vec_each(line, &annotation->lines) {
        assert(line->address >= options.start && line->address < options.stop);
        assert(line == annotation->lines.items || line[-1].address < line->address);
        assert_clean(line->text);
        assert_clean(line->raw);
        assert_clean(line->file ? line->file : "");
    }
    annotation_destroy(annotation);
    return 0;
}
