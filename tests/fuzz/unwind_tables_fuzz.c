/* DWARF CFI with its expressions and its index, and ARM's tables, in whole ELF files. */
#include "tests/fuzz/walks.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    walk_image(bytes, size);
    return 0;
}
