#include "host/perfdata/stat_records.h"

#include "shared/cursor.h"
#include "shared/stat_file.h"

static struct cursor body_of(const struct recording *recording, const struct record *record)
{
    struct cursor in = cursor_over(record->bytes, record->size, recording->big_endian);

    cursor_take(&in, sizeof(struct perf_event_header));
    return in;
}

bool stat_record_read_counter(const struct recording *recording, const struct record *record,
                              struct counter_reading *reading)
{
    struct cursor in = body_of(recording, record);

    if (record->type != RECORD_STAT)
        return false;
    reading->event = table_get(&recording->events_by_id, cursor_u64(&in));
    cursor_u64(&in); /* The CPU and the thread. */
    reading->value = cursor_u64(&in);
    reading->enabled = cursor_u64(&in);
    reading->running = cursor_u64(&in);
    return reading->event && !in.failed;
}

bool stat_record_read_round(const struct recording *recording, const struct record *record,
                            uint64_t *elapsed, bool *is_interval)
{
    struct cursor in = body_of(recording, record);

    if (record->type != RECORD_STAT_ROUND)
        return false;
    *is_interval = cursor_u64(&in) == STAT_ROUND_INTERVAL;
    *elapsed = cursor_u64(&in);
    return !in.failed;
}
