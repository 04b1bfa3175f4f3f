#include "target/link/code_tracking.h"

#include "target/records.h"

static uint32_t note_mapping(struct board_code *code, const struct mapping_record *mapping)
{
    uint32_t file = 0;

    if ((mapping->header.misc & (PERF_RECORD_MISC_CPUMODE_MASK | PERF_RECORD_MISC_MMAP_DATA)) !=
        PERF_RECORD_MISC_USER)
        return 0;
    if (mapping->header.type == PERF_RECORD_MMAP2)
        file = code_file_key((const char *)(mapping + 1), (uint32_t)mapping->generation,
                             mapping->start);
    lean_add_code(&code->filter, mapping->start, mapping->size);
    code_maps_add(&code->maps, mapping->process, mapping->start, mapping->size, mapping->offset,
                  file);
    return file;
}

uint32_t code_tracking_note(struct board_code *code, const struct perf_event_header *record)
{
    const struct task_record *task = (const void *)record;

    if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
        return note_mapping(code, (const void *)record);
    if (record->type == PERF_RECORD_FORK && task->process != task->parent_process)
        code_maps_fork(&code->maps, task->process, task->parent_process);
    else if (record->type == PERF_RECORD_EXIT && task->process == task->thread)
        code_maps_exit(&code->maps, task->process);
    else if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC)
        code_maps_exec(&code->maps, task->process);
    return 0;
}
