/* The reader of release 0.1.0's batches. The input chooses the events' layouts, and is then what a
 * segment inflates to. */
#include "host/link/version1/version1.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct codec codec;
    static struct codec_item item;
    struct cursor in = cursor_over(data, size, false);
    struct version1 *reader = version1_create(&codec);
    bool batch_ends;

    codec.event_count = 2;
    for (unsigned i = 0; i < codec.event_count; i++)
        codec.layouts[i] = (struct sample_layout){
            .sample_type = cursor_u16(&in), .registers_mask = 0xffff, .sp_register = 13, .lean = i};
    while (!version1_has_failed(reader) && version1_take_chunk(reader, &in, &batch_ends))
        while (batch_ends && version1_get(reader, &item))
            ;
    version1_destroy(reader);
    return 0;
}
