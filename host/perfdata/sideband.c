#include "host/perfdata/sideband.h"

#include <sys/mman.h>

#include "host/perfdata/record_fields.h"

static void decode_trailer(struct cursor in, uint64_t type, struct record *record)
{
    size_t size = size_of_fields(type, TRAILER_FIELDS);

    if (size > cursor_left(&in))
        return;
    in.at = in.end - size;
    if (type & PERF_SAMPLE_TID)
        take_thread(&in, record);
    if (type & PERF_SAMPLE_TIME)
        record->time = cursor_u64(&in);
    take_id_and_cpu(&in, type, record);
    if (type & PERF_SAMPLE_IDENTIFIER)
        record->id = cursor_u64(&in);
}

static void take_file_identity(struct cursor *in, uint16_t misc, struct mmap_fields *mmap)
{
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        const uint8_t *field = cursor_take(in, 4 + BUILD_ID_MAX);

        if (field) {
            mmap->build_id.size = field[0] < BUILD_ID_MAX ? field[0] : BUILD_ID_MAX;
            memcpy(mmap->build_id.bytes, field + 4, mmap->build_id.size);
        }
    } else {
        mmap->major = cursor_u32(in);
        mmap->minor = cursor_u32(in);
        mmap->inode = cursor_u64(in);
        mmap->inode_generation = cursor_u64(in);
    }
}

static void decode_mmap(struct cursor *in, struct record *record)
{
    struct mmap_fields *mmap = &record->mmap;

    take_thread(in, record);
    mmap->start = cursor_u64(in);
    mmap->length = cursor_u64(in);
    mmap->offset = cursor_u64(in);
    if (record->type == PERF_RECORD_MMAP2) {
        take_file_identity(in, record->misc, mmap);
        mmap->protection = cursor_u32(in);
        mmap->flags = cursor_u32(in);
    }
    /* Some recorders leave the protection out of the records that they synthesize. */
    mmap->executable =
        !(record->misc & PERF_RECORD_MISC_MMAP_DATA) &&
        (!(mmap->protection & (PROT_READ | PROT_WRITE)) || (mmap->protection & PROT_EXEC));
    mmap->path = cursor_string(in);
    mmap->maker = record->misc & MISC_CARRIED_OVER ? (int32_t)mmap->major : record->pid;
}

static void decode_task(struct cursor *in, struct record *record)
{
    record->pid = (int32_t)cursor_u32(in);
    record->task.parent_pid = (int32_t)cursor_u32(in);
    record->tid = (int32_t)cursor_u32(in);
    record->task.parent_tid = (int32_t)cursor_u32(in);
    if (record->misc & MISC_CARRIED_OVER)
        record->task.birth = cursor_u64(in);
}

bool sideband_decode(struct cursor in, const struct perf_event_attr *attr, struct record *record)
{
    if (attr->sample_id_all)
        decode_trailer(in, attr->sample_type, record);
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        decode_mmap(&in, record);
        break;
    case PERF_RECORD_COMM:
        take_thread(&in, record);
        record->comm = cursor_string(&in);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        decode_task(&in, record);
        break;
    case PERF_RECORD_LOST:
        record->id = cursor_u64(&in);
        record->lost = cursor_u64(&in);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        record->lost = cursor_u64(&in);
        break;
    case PERF_RECORD_READ:
        take_thread(&in, record);
        record->read.bytes = take_counters(&in, attr->read_format, &record->read.size);
        break;
    case PERF_RECORD_SWITCH:
        record->account.is_given =
            cursor_left(&in) ==
            sizeof(struct thread_time) + size_of_fields(attr->sample_type, TRAILER_FIELDS);
        if (record->account.is_given) {
            record->account.time.nanoseconds = cursor_u64(&in);
            record->account.time.state = cursor_u32(&in);
            record->account.time.kind = cursor_u32(&in);
        }
        break;
    case PERF_RECORD_SWITCH_CPU_WIDE:
        record->other.pid = (int32_t)cursor_u32(&in);
        record->other.tid = (int32_t)cursor_u32(&in);
        break;
    case PERF_RECORD_KSYMBOL:
        record->code.start = cursor_u64(&in);
        record->code.size = cursor_u32(&in);
        cursor_take(&in, 2);
        record->code.removed = cursor_u16(&in) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
        record->code.name = cursor_string(&in);
        break;
    default:
        break;
    }
    return !in.failed;
}
