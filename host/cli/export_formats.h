/* The table of formats of `phost export`. It is here since it names two views: the exports and the
 * page. */
#pragma once

#include "host/view/export/export.h"

/* By name; without one, by the ending of `path`; without either, the page. */
const struct export_format *export_format_find(const char *name, const char *path,
                                               struct error *error);
