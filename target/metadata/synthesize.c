#include "target/metadata/synthesize.h"

#include <string.h>

#include "target/link/sender.h"

struct synthesized_trailer synthesized_trailer;

unsigned record_name_offset(uint32_t type)
{
    if (type == PERF_RECORD_MMAP2)
        return sizeof(struct mapping_record);
    return type == PERF_RECORD_MMAP ? offsetof(struct mapping_record, major)
                                    : offsetof(struct mapping_record, start);
}

void synthesize_into(union synthesized_record *record, const struct mapping_record *fixed,
                     const char *name)
{
    size_t size = record_name_offset(fixed->header.type), length = strnlen(name, READER_SIZE - 1);

    memset(record, 0, sizeof *record);
    memcpy(record->bytes, fixed, size);
    memcpy(record->bytes + size, name, length);
    size += (length + 8) & ~7U;
    memcpy(record->bytes + size, (const uint8_t *)fixed + sizeof fixed->header, 8);
    memcpy(record->bytes + size + 8, &synthesized_trailer.time, 8);
    /* The id and the CPU stay 0, which readers take for the first event. */
    record->header.size = (uint16_t)(size + 8 + synthesized_trailer.time_from_end);
}

void synthesize_record(const struct mapping_record *fixed, const char *name)
{
    union synthesized_record record;

    synthesize_into(&record, fixed, name);
    sender_record(&record.header, NOT_A_SAMPLE);
}
