/* Between the files that write a Perfetto trace. */
#pragma once

#include "host/view/export/export.h"
#include "host/view/export/protobuf.h"

/* The field numbers of TracePacket. */
enum {
    PACKET_FTRACE_EVENTS = 1,
    PACKET_PROCESS_TREE = 2,
    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE = 10,
    PACKET_TRACK_EVENT = 11,
    PACKET_INTERNED_DATA = 12,
    PACKET_SEQUENCE_FLAGS = 13,
    PACKET_TRACK_DESCRIPTOR = 60,
    PACKET_PERF_SAMPLE = 66,
};

struct perfetto {
    struct export_job *job;
    struct buffer packet, message, part; /* Scratch, each for a message inside the one before. */
    uint64_t track_count;
};

/* Ends a packet, with `message` as that field. */
void perfetto_put_packet(struct perfetto *trace, unsigned field);
/* Returns a new track for slices: at the top, or under a thread. */
uint64_t perfetto_add_track(struct perfetto *trace, const char *name,
                            const struct sched_thread *thread);
/* `details` may be NULL. */
void perfetto_put_slice(struct perfetto *trace, uint64_t track, uint64_t start, uint64_t end,
                        const char *name, const char *details);
void perfetto_put_thread(struct perfetto *trace, int32_t pid, int32_t tid, const char *comm);

/* Switches, wake-ups, interrupts, gaps and late cycles. */
void perfetto_put_schedule(struct perfetto *trace, const struct delays *delays);
