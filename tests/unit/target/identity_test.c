/* What identifies a file: its fingerprint, and the ticket by which it is fetched. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <elf.h>
#include <stdio.h>

#include "shared/bytes.h"
#include "shared/fingerprint.h"
#include "target/keyed_hash.h"
#include "target/link/encoder.h"
#include "target/link/fetch.h"
#include "target/link/requests.h"

enum { CODE_SIZE = 3 * FINGERPRINT_STEP_BYTES + 6, BASE = 0x10000 };

/* Big-endian, with all but `data` in one executable segment, as on MIPS. */
static struct program_image {
    Elf32_Ehdr header;
    Elf32_Phdr segments[2];
    Elf32_Dyn dynamic[3];
    char strings[16];
    uint8_t code[CODE_SIZE];
    char data[16];
} image;
static size_t file_size;

#define STORE(field, value) bytes_store(&(field), value, sizeof(field), true)

static size_t read_image(void *file, void *out, size_t size, uint64_t offset)
{
    size_t left = offset < file_size ? file_size - (size_t)offset : 0;

    size = size < left ? size : left;
    if (size)
        memcpy(out, (const char *)file + offset, size);
    return size;
}

static uint64_t fingerprint_of_image(void)
{
    struct fingerprint fingerprint;

    fingerprint_begin(&fingerprint, read_image, &image, file_size);
    while (fingerprint_step(&fingerprint))
        ;
    return fingerprint.value;
}

static int make_image(void **state)
{
    (void)state;
    image = (struct program_image){.header.e_ident = ELFMAG "\1\2", .strings = "/build/lib"};
    file_size = sizeof image;
    STORE(image.header.e_phoff, offsetof(struct program_image, segments));
    STORE(image.header.e_phnum, 2);
    STORE(image.segments[0].p_type, PT_LOAD);
    STORE(image.segments[0].p_flags, PF_R | PF_X);
    STORE(image.segments[0].p_vaddr, BASE);
    STORE(image.segments[0].p_filesz, offsetof(struct program_image, data));
    STORE(image.segments[0].p_memsz, offsetof(struct program_image, data));
    STORE(image.segments[1].p_type, PT_DYNAMIC);
    STORE(image.segments[1].p_offset, offsetof(struct program_image, dynamic));
    STORE(image.segments[1].p_filesz, sizeof image.dynamic);
    STORE(image.dynamic[0].d_tag, DT_STRTAB);
    STORE(image.dynamic[0].d_un, BASE + offsetof(struct program_image, strings));
    STORE(image.dynamic[1].d_tag, DT_STRSZ);
    STORE(image.dynamic[1].d_un, sizeof image.strings);
    for (unsigned i = 0; i < CODE_SIZE - 100; i++)
        image.code[i] = (uint8_t)(i * 7 + i / 256);
    return 0;
}

/* Recordings hold fingerprints, so this may never change. */
static void the_fingerprint_is_the_same_on_every_cpu_and_in_every_release(void **state)
{
    (void)state;
    assert_int_equal(fingerprint_of_image(), 0x1c0a23ba24abd905);
}

static void what_tools_do_after_linking_does_not_show(void **state)
{
    uint64_t before = fingerprint_of_image();

    (void)state;
    STORE(image.header.e_shoff, 0x1234);
    STORE(image.dynamic[2].d_tag, DT_RUNPATH);
    strcpy(image.strings, "$ORIGIN");
    strcpy(image.data, "other");
    file_size = offsetof(struct program_image, data) - 99;
    STORE(image.segments[0].p_filesz, file_size);
    assert_int_equal(fingerprint_of_image(), before);
}

static void any_change_of_the_code_shows(void **state)
{
    uint64_t before = fingerprint_of_image();
    uint8_t word[4];

    (void)state;
    for (unsigned at = 0; at < CODE_SIZE; at += at < CODE_SIZE - 600 ? 509 : 7) {
        image.code[at] ^= (uint8_t)(1 << at % 8);
        assert_int_not_equal(fingerprint_of_image(), before);
        image.code[at] ^= (uint8_t)(1 << at % 8);
    }
    memcpy(word, image.code, 4);
    memcpy(image.code, image.code + 4, 4);
    memcpy(image.code + 4, word, 4);
    assert_int_not_equal(fingerprint_of_image(), before);
}

static void a_file_that_is_cut_or_no_elf_file_does_no_harm(void **state)
{
    uint64_t whole = fingerprint_of_image();

    (void)state;
    for (file_size = 0; file_size < offsetof(struct program_image, code) + 8; file_size++)
        assert_int_not_equal(fingerprint_of_image(), whole);
    file_size = sizeof image;
    image.header.e_ident[0] = '#';
    assert_int_equal(fingerprint_of_image(), 0);
}

/* The example in the appendix of the SipHash paper. */
static void the_keyed_hash_is_siphash(void **state)
{
    static const uint8_t key[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

    (void)state;
    assert_int_equal(keyed_hash_with(key, 0x0706050403020100, key + 8, 7), 0xa129ca6149be45e5);
}

struct encoder encoder;
static bool was_refused;

void encoder_message(enum message_type type, const void *fields, size_t fields_size,
                     const void *tail, size_t tail_size)
{
    assert_true(type == MESSAGE_FILE && tail && tail_size <= 4096);
    was_refused = ((const uint8_t *)fields)[fields_size - 1];
}

void encoder_commit(void)
{
}

/* In pieces of five bytes, each of which comes twice. */
static bool is_served(uint64_t ticket, const char *path)
{
    static unsigned number;
    uint8_t request[64];
    size_t total = TICKET_SIZE + strlen(path);

    bytes_store(request, ticket, TICKET_SIZE, false);
    snprintf((char *)request + TICKET_SIZE, sizeof request - TICKET_SIZE, "%s", path);
    number++;
    for (size_t turn = 0, at; (at = turn / 2 * 5) < total; turn++) {
        size_t size = total - at < 5 ? total - at : 5;
        struct request_piece piece = {REQUEST_FILE, number, total, at, size, {0}};

        memcpy(piece.bytes, request + at, size);
        requests_take_piece(&piece);
    }
    assert_true(fetch_serve());
    while (fetch_serve())
        ;
    return !was_refused;
}

static void a_file_is_served_only_for_its_own_ticket(void **state)
{
    struct stat status;
    uint64_t ticket;

    (void)state;
    assert_int_equal(stat("Makefile", &status), 0);
    ticket = fetch_ticket("Makefile", &status);
    assert_true(is_served(ticket, "Makefile"));
    assert_false(is_served(ticket + 1, "Makefile"));
    assert_false(is_served(ticket, "README.md"));
    status.st_ino++;
    assert_false(is_served(fetch_ticket("Makefile", &status), "Makefile"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_fingerprint_is_the_same_on_every_cpu_and_in_every_release,
                               make_image),
        cmocka_unit_test_setup(what_tools_do_after_linking_does_not_show, make_image),
        cmocka_unit_test_setup(any_change_of_the_code_shows, make_image),
        cmocka_unit_test_setup(a_file_that_is_cut_or_no_elf_file_does_no_harm, make_image),
        cmocka_unit_test(the_keyed_hash_is_siphash),
        cmocka_unit_test(a_file_is_served_only_for_its_own_ticket),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
