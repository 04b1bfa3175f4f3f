/* The options of every command that takes a stream from an agent. */
#pragma once

#include "host/link/receiver.h"
#include "host/symbols/resolver.h"

/* Zeroed, but for `output`, it has the defaults. */
struct receive_options {
    const char *output;
    bool fetch;
    struct resolver_options symbols;
    const char *token;
    uint64_t link_timeout;
};

/* All three tables fill a struct receive_options. */
extern const struct option_spec receive_output_specs[]; /* -o */
extern const struct option_spec receive_fetch_specs[];  /* --fetch, --symfs, --buildid-dir */
extern const struct option_spec receive_link_specs[];   /* --token, --link-timeout */

/* Sets all but the link and the callbacks for records and text. `options` must outlive the
 * receiver. False is a usage error. */
bool receive_options_apply(const struct receive_options *options, struct receiver_options *receiver,
                           struct error *error);
