/* The stream's vocabulary. docs/stream.md specifies the bytes. */
#pragma once

#include "shared/cursor.h"

enum {
    STREAM_VERSION = 2,
    STREAM_EVENTS_MAX = 32,
    STREAM_RECORD_TYPES = 64,    /* The kernel has the types below this. */
    STREAM_TIMEOUT_SECONDS = 30, /* Either end gives up after this much silence. */
    STREAM_CONNECT_SECONDS = 8,  /* The first connection is tried for this long. */
    STREAM_WINDOW_PACKETS = 256, /* An acknowledgement describes this many packets. */
};

/* What travels beside the kernel's records. A reader skips a type that it doesn't know, and
 * whatever follows the fields that it knows. */
enum message_type {
    MESSAGE_FACTS = 1,
    MESSAGE_COUNTS,
    MESSAGE_BUILD_ID,
    MESSAGE_KERNEL_SYMBOL,
    MESSAGE_VDSO,
    MESSAGE_TRACEPOINT_FORMAT,
    MESSAGE_NOTICE,
    MESSAGE_DONE,
    MESSAGE_FILE,
    MESSAGE_IDENTITY,
    MESSAGE_CHANGES,
    MESSAGE_JIT_FUNCTION,
    MESSAGE_COMPAT_VDSO,
};

/* What an entry of MESSAGE_CHANGES says has changed. Its task's id is in the bits above. */
enum change_kind { CHANGE_MAPPINGS, CHANGE_NAME, CHANGE_PROCESS /* Both. */, CHANGE_MODULES };
enum { CHANGE_KIND_BITS = 2 };

/* A request for a file is its ticket and a path. */
enum { TICKET_SIZE = 8, FILE_REQUEST_MAX = TICKET_SIZE + 1088 };

/* The name of a mapping that only takes the place of others, which are gone or in doubt. */
#define UNKNOWN_MAPPING_NAME "[unknown]"

/* The facts are a list of these, each with its size. */
enum fact_type { FACT_SYSTEM = 1, FACT_ARGUMENT, FACT_EVENT, FACT_IDS };

enum event_flag { EVENT_LEAN = 1, EVENT_CLOCK = 2 };

/* Running totals, in the order in which they travel. */
enum stream_count {
    COUNT_SAMPLES,     /* Put into the stream. */
    COUNT_OTHERS,      /* Records of other types put into the stream. */
    COUNT_KERNEL,      /* Samples that the kernel lost, */
    COUNT_INEXACT,     /* and 1 if that is only a lower bound. */
    COUNT_THINNED,     /* Samples whose weight went to others. */
    COUNT_DROPPED,     /* Samples that the agent dropped with their weight. */
    COUNT_GAPS,        /* Times that the agent or the kernel dropped mapping records. */
    COUNT_OVERWRITTEN, /* Samples that the flight recorder let go. They are not lost. */
    STREAM_COUNTS,
};

enum ack_flag {
    ACK_STOP = 1,       /* End the recording. */
    ACK_WANT_FILES = 2, /* Stay after MESSAGE_DONE, and serve requests. */
    ACK_NEED_KEY = 4,   /* Packets were missed for good: send the facts and mappings again. */
    ACK_BYE = 8,        /* PACKET_END arrived. */
    ACK_HANGUP = 0x20,  /* With ACK_STOP: the desk lost its terminal, so let the command run on. */
    /* A field that goes 1, 2, 3, 1. Each new value asks the flight recorder for a dump. */
    ACK_DUMP_ONE = 0x40,
    ACK_DUMP_MASK = 0xc0,
};
