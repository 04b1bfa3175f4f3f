#include "target/metadata/proc_maps.h"

#include <string.h>
#include <sys/mman.h>

#include "target/files.h"

/* "00400000-00452000 r-xp 00000000 08:02 173521      /usr/bin/app" */
const char *proc_maps_parse_any(char *line, struct mapping_record *record)
{
    const char *access;

    *record = (struct mapping_record){.header = {PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, 0}};
    record->start = text_take_number(&line, 16);
    record->size = text_take_number(&line, 16) - record->start;
    access = text_take_word(&line);
    if (strlen(access) != 4)
        return NULL;
    if (access[2] != 'x')
        record->header.misc |= PERF_RECORD_MISC_MMAP_DATA;
    record->protection = (access[0] == 'r' ? PROT_READ : 0) | (access[1] == 'w' ? PROT_WRITE : 0) |
                         (access[2] == 'x' ? PROT_EXEC : 0);
    record->flags = access[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
    record->offset = text_take_number(&line, 16);
    record->major = (uint32_t)text_take_number(&line, 16);
    record->minor = (uint32_t)text_take_number(&line, 16);
    record->inode = text_take_number(&line, 10);
    while (*line == ' ')
        line++;
    return *line ? line : "//anon";
}

const char *proc_maps_parse(char *line, struct mapping_record *record)
{
    const char *name = proc_maps_parse_any(line, record);

    return record->protection & PROT_EXEC ? name : NULL;
}
