/* The functions of libarchive that we use, by way of host/base/library.h. */
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "host/base/error.h"

/* clang-format off */
#define TAR_FUNCTIONS(X) \
    X(error_string) X(errno) X(filter_bytes) \
    X(entry_new) X(entry_free) X(entry_pathname) X(entry_filetype) X(entry_hardlink) \
    X(entry_size) X(entry_mtime) X(entry_set_pathname) X(entry_set_mode) X(entry_set_size) \
    X(entry_set_mtime) \
    X(read_new) X(read_support_format_tar) X(read_open) X(read_next_header) X(read_data) \
    X(read_free) \
    X(write_new) X(write_add_filter_gzip) X(write_set_format_gnutar) \
    X(write_set_bytes_in_last_block) X(write_open_fd) X(write_header) X(write_data) \
    X(write_close) X(write_free)
/* clang-format on */

struct tar_library {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a name. */
#define TAR_DECLARE(name) __typeof__(archive_##name) *archive_##name;
    TAR_FUNCTIONS(TAR_DECLARE)
#undef TAR_DECLARE
};

extern struct tar_library tar;

/* Fills in `tar`. */
bool tar_load(struct error *error);
