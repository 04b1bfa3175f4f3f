#include "shared/jit_function.h"

#include <string.h>

enum { JITDUMP_LOAD, JITDUMP_MOVE, JITDUMP_MAGIC = 0x4a695444 };

/* Offsets in the file's header, and in records. */
enum {
    HEADER_SIZE_AT = 8,
    RECORD_SIZE_AT = 4,
    RECORD_TIME_AT = 8,
    RECORD_ADDRESSES_AT = 32, /* Where a moved function was; where it is now; and its size. */
    RECORD_NAME_AT = 56,
};

uint8_t *jit_function_put_numbers(uint8_t *at, const struct jit_function *function)
{
    const uint64_t numbers[] = {function->process,    function->serial,   function->earliest,
                                function->latest,     function->start,    function->size,
                                function->moved_from, function->code_size};

    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        at = varint_put(at, numbers[i]);
    return at;
}

struct jit_function jit_function_take(struct cursor *in)
{
    struct jit_function function;

    function.process = cursor_uleb(in);
    function.serial = cursor_uleb(in);
    function.earliest = cursor_uleb(in);
    function.latest = cursor_uleb(in);
    function.start = cursor_uleb(in);
    function.size = cursor_uleb(in);
    function.moved_from = cursor_uleb(in);
    function.code_size = cursor_uleb(in);
    function.code = cursor_take(in, function.code_size);
    function.name = cursor_string(in);
    return function;
}

bool jitdump_is_named_by(const char *path)
{
    const char *name = strrchr(path, '/'), *ending = strrchr(path, '.');

    return name && ending && strncmp(name, "/jit-", 5) == 0 && strcmp(ending, ".dump") == 0;
}

uint32_t jitdump_read(const uint8_t *bytes, size_t size, bool big_endian,
                      struct jit_function *function)
{
    uint32_t type = bytes_u32(bytes, big_endian);
    const uint8_t *address = bytes + RECORD_ADDRESSES_AT;

    function->size = function->moved_from = 0;
    if (type <= JITDUMP_MOVE && size >= RECORD_NAME_AT) {
        function->latest = bytes_u64(bytes + RECORD_TIME_AT, big_endian);
        function->name = (const char *)bytes + RECORD_NAME_AT;
        if (type == JITDUMP_MOVE) {
            function->moved_from = bytes_u64(address, big_endian);
            function->name = "";
            address += sizeof(uint64_t);
        }
        function->start = bytes_u64(address, big_endian);
        function->size = bytes_u64(address + sizeof(uint64_t), big_endian);
    }
    return bytes_u32(bytes + (type == JITDUMP_MAGIC ? HEADER_SIZE_AT : RECORD_SIZE_AT), big_endian);
}
