/* An ELF file's headers, notes, symbols, PLT stubs, compressed parts and DWARF. The input comes in
 * as a recording's vDSO, which is the one file that the resolver takes from memory. */
#include <assert.h>
#include <string.h>

#include "host/base/memory.h"
#include "host/symbols/resolver.h"

enum { PROBES = 96 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void probe(struct object *object, uint64_t address)
{
    const struct symbol *symbol = object_symbol(object, address), *before, *after;
    const struct source_position *places;
    size_t count = object_source_positions(object, address, &places);

    assert(!symbol || (address - symbol->start < symbol->size && !strchr(symbol->name, '\n')));
    object_neighbours(object, address, &before, &after);
    assert(!before || before->start <= address);
    assert(!after || after->start > address);
    for (size_t i = 0; i < count; i++)
        assert((places[i].inlined != NULL) == (i + 1 < count));
    image_mapping_symbol(object_image(object), address);
}

static void probe_image(struct object *object, const struct image *image)
{
    static const char *const sections[] = {".plt", ".text", ".MIPS.stubs", ".debug_frame"};
    struct image_range range;

    for (size_t i = 0; i < COUNT_OF(sections); i++)
        if (image_section(image, sections[i], &range))
            for (uint64_t offset = 0; offset < range.size; offset += range.size / PROBES + 4)
                probe(object, range.address + offset);
    for (size_t i = 0; i < image->segment_count && i < 8; i++) {
        range = image->segments[i].range;
        assert(range.bytes + range.size <= image->bytes + image->size);
        for (uint64_t offset = 0; offset < range.size; offset += range.size / PROBES + 4)
            probe(object, range.address + offset);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    /* A root that holds no ELF file. */
    const struct resolver_options options = {.symfs = {.items = {"tests/fuzz"}, .count = 1},
                                             .buildid_dir = "tests/fuzz",
                                             .demangle = true};
    struct error error;
    struct resolver *resolver = resolver_create(&options, &error);

    assert(resolver);
    resolver_set_vdso(resolver, bytes, size);

    struct object *object = resolver_object(resolver, "[vdso]", NULL, false, 1);

    if (object_image(object))
        probe_image(object, object_image(object));
    object_problem(object);
    resolver_destroy(resolver);
    return 0;
}
