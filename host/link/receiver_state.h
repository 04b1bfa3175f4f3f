/* What the receiver's files share. */
#pragma once

#include "host/link/console_text.h"
#include "host/link/decoder.h"
#include "host/link/receiver.h"
#include "host/link/store.h"
#include "shared/link/channel.h"

/* A file on its way from the board. */
struct transfer {
    uint32_t number;
    const uint8_t *request; /* See struct stamped_file. */
    size_t request_size;
    int fd;
    uint64_t size, done;
    bool begun, over, failed;
    struct error error;
};

struct receiver {
    struct receiver_options options;
    const char *name;
    struct receiver_status status;
    enum receiver_state state;
    struct channel channel;
    bool two_way, has_store;
    struct store store;
    void *keeper; /* The state of options.keeper, or NULL. */
    struct decoder *decoder;
    struct transfer transfer;
    struct rule_feed rules;

    uint8_t flags; /* For the acknowledgements. */
    bool answer_due;
    int dump_signals; /* How many of them were dealt with. */
    uint32_t probe_serial;
    unsigned key_requests;
    uint64_t opened_at, heard_at;
    uint64_t unheard_since; /* The agent's packets have said so since then; else 0. */
    uint64_t garbled_bytes;

    struct sequencer sequencer;
    struct packet_splitter splitter;
    uint8_t piece[CONSOLE_PIECE_MAX], block[1 << 16];
};

/* receiver_console.c: the progress line on a terminal, shown a few times a second at most. */
void receiver_progress(const char *format, ...) PRINTF_LIKE(1, 2);
void receiver_clear_progress(void);
/* receiver_run.c */
bool receiver_has_hung_up(void);
void receiver_pass_dump_request(struct receiver *receiver);
void receiver_take_file(void *context, struct cursor body);
