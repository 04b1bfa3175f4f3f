/* The process that makes frame rules while a recording is received: see host/link/rule_feed.h. */
#pragma once

/* Reads packets from `fd` until its end, and writes requests to it. `settings` is a struct
 * resolver_options. */
void rule_server_run(const void *settings, int fd);
