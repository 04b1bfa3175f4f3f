/* The agent's compressor and checksum, judged by zlib. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#include <zlib.h>

#include "shared/crc32.h"
#include "shared/deflate.h"

enum { INPUT_BYTES = 300000, WINDOW_BITS = 12 };

static struct deflater deflater;
static z_stream inflater;
static uint8_t input[INPUT_BYTES], output[INPUT_BYTES + 1];

static void inflate_piece(void *context, const uint8_t *bytes, size_t size)
{
    z_stream *stream = context;

    assert_in_range(size, 1, DEFLATE_OUTPUT_BYTES);
    stream->next_in = (uint8_t *)bytes;
    stream->avail_in = (unsigned)size;
    assert_int_equal(inflate(stream, Z_SYNC_FLUSH), Z_OK);
    assert_int_equal(stream->avail_in, 0);
}

/* All that was put must have come out after each flush. Returns the compressed size. */
static size_t round_trip(size_t size, size_t batch)
{
    inflater = (z_stream){.next_out = output, .avail_out = sizeof output};
    assert_int_equal(inflateInit2(&inflater, -WINDOW_BITS), Z_OK);
    deflater.write = inflate_piece;
    deflater.context = &inflater;
    deflater_restart(&deflater);
    for (size_t at = 0, part; at < size; at += part) {
        part = size - at < batch ? size - at : batch;
        deflater_put(&deflater, input + at, part);
        deflater_flush(&deflater);
        assert_int_equal(inflater.total_out, at + part);
    }
    assert_memory_equal(output, input, size);
    inflateEnd(&inflater);
    return inflater.total_in;
}

static size_t size_by_zlib(size_t batch)
{
    static uint8_t packed[2 * INPUT_BYTES];
    z_stream stream = {.next_in = input, .next_out = packed, .avail_out = sizeof packed};

    deflateInit2(&stream, 4, Z_DEFLATED, -WINDOW_BITS, 5, Z_DEFAULT_STRATEGY);
    for (size_t at = 0; at < INPUT_BYTES; at += batch) {
        stream.avail_in = (unsigned)batch;
        deflate(&stream, Z_PARTIAL_FLUSH);
    }
    deflateEnd(&stream);
    return stream.total_out;
}

/* Bytes of a skewed alphabet, among copies of every length and distance, also beyond the window. */
static void make_mixed_input(unsigned alphabet, unsigned copies_in_100)
{
    for (size_t at = 0; at < INPUT_BYTES;) {
        size_t distance = 1 + (size_t)random() % (2 << random() % 14);
        size_t length = (size_t)random() % (4 << random() % 8);

        if (distance > at || random() % 100 >= copies_in_100)
            input[at++] = (uint8_t)(random() % (1 + random() % alphabet));
        else
            for (; length && at < INPUT_BYTES; length--, at++)
                input[at] = input[at - distance];
    }
}

static void any_input_comes_back_in_any_batches(void **state)
{
    static const size_t batches[] = {1, 2, 7, 100, 258, 4096, 5000, INPUT_BYTES};

    (void)state;
    for (unsigned alphabet = 1; alphabet <= 4096; alphabet *= 4) {
        for (unsigned i = 0; i < sizeof batches / sizeof *batches; i++) {
            make_mixed_input(alphabet, (unsigned)random() % 3 * 10);
            round_trip(batches[i] < 100 ? 2000 : INPUT_BYTES, batches[i]);
        }
    }
}

static void a_new_stream_needs_nothing_of_the_last(void **state)
{
    (void)state;
    make_mixed_input(256, 10);
    round_trip(3000, 1000);
    deflater_put(&deflater, input, 1000);
    round_trip(3000, 1000);
}

static void text_packs_as_well_as_by_zlib(void **state)
{
    static const char *const words[] = {"/usr/lib/", "libc.so.6", "schedule", "_irq", "do_", "\n"};

    (void)state;
    for (size_t at = 0; at < INPUT_BYTES;)
        at += (size_t)snprintf((char *)input + at, INPUT_BYTES - at, "%s%lx", words[random() % 6],
                               random() % 300);
    for (size_t batch = 30; batch <= INPUT_BYTES; batch *= 10)
        assert_in_range(round_trip(INPUT_BYTES, batch), 1, size_by_zlib(batch) * 101 / 100);
}

static void noise_hardly_grows(void **state)
{
    (void)state;
    for (size_t at = 0; at < INPUT_BYTES; at++)
        input[at] = (uint8_t)random();
    assert_in_range(round_trip(INPUT_BYTES, INPUT_BYTES), 1, INPUT_BYTES * 1003 / 1000);
}

/* Fibonacci's numbers make the deepest tree. */
static void codes_keep_to_their_limit_and_are_complete(void **state)
{
    (void)state;
    for (unsigned used = 0; used <= 22; used++) {
        for (unsigned limit = 7; limit <= HUFFMAN_LENGTH_MAX; limit += 8) {
            struct huffman_symbol symbols[30] = {0};
            unsigned share = 0;

            for (unsigned i = 0; i < used; i++)
                symbols[i].uses = i < 2 ? 1 : symbols[i - 1].uses + symbols[i - 2].uses;
            huffman_choose_lengths(symbols, 30, limit);
            for (unsigned i = 0; i < 30; i++) {
                assert_in_range(symbols[i].length, i < used, limit);
                share += symbols[i].length ? 1U << (limit - symbols[i].length) : 0;
            }
            assert_int_equal(share, 1U << limit);
        }
    }
}

static void the_checksum_is_that_of_zlib(void **state)
{
    (void)state;
    make_mixed_input(4096, 0);
    assert_int_equal(crc32_add(crc32_add(0, input, 5), input + 5, 9995), crc32(0, input, 10000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_input_comes_back_in_any_batches),
        cmocka_unit_test(a_new_stream_needs_nothing_of_the_last),
        cmocka_unit_test(text_packs_as_well_as_by_zlib),
        cmocka_unit_test(noise_hardly_grows),
        cmocka_unit_test(codes_keep_to_their_limit_and_are_complete),
        cmocka_unit_test(the_checksum_is_that_of_zlib),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
