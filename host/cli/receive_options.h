/* The options of every command that takes a stream from an agent. */
#pragma once

#include "host/rotation/rotation.h"

/* Zeroed, but for `output`, it has the defaults. */
struct receive_options {
    const char *output;
    bool fetch;
    struct resolver_options symbols;
    const char *token;
    uint64_t link_timeout;
    const char *switch_output, *switch_max_files;
    struct rotation_options rotation; /* receive_options_apply() makes it of those two. */
};

/* All these tables fill a struct receive_options. */
extern const struct option_spec receive_output_specs[]; /* -o */
extern const struct option_spec receive_fetch_specs[];  /* --fetch, --symfs, --buildid-dir */
extern const struct option_spec receive_switch_specs[]; /* --switch-output, --switch-max-files */
extern const struct option_spec receive_link_specs[];   /* --token, --link-timeout */

/* Sets all but the link and the callbacks for records and text. `options` must outlive the
 * receiver. False is a usage error. */
bool receive_options_apply(struct receive_options *options, struct receiver_options *receiver,
                           struct error *error);
