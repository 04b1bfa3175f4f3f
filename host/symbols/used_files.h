/* The files that gave an object its code and names, and where a root must hold each so that the
 * search finds it again. They are noted only under the option `keeps_files`. */
#pragma once

#include "host/symbols/resolver.h"

enum file_role { ROLE_CODE, ROLE_DEBUG, ROLE_SHARED_DEBUG, ROLE_SYMBOL_MAP };

struct used_file {
    enum file_role role;
    const char *name; /* Its path in a root; NULL for the file of --vmlinux. */
    const char *path; /* On the desk; NULL if it is only in memory, */
    const void *bytes;
    size_t size;
};

typedef VEC(struct used_file) used_file_list;

/* First looks for those that nothing has needed yet, such as the debug file. */
const used_file_list *object_used_files(struct object *object);
/* Adds the objects whose files were looked for, in the order in which they were first met. */
void resolver_list_searched(struct resolver *resolver, object_list *objects);
/* The text of --kallsyms, which may have come from a pipe. Empty without that option. */
const struct buffer *resolver_kallsyms_text(const struct resolver *resolver);
/* The member of an archive for one of the object's source files. The caller frees it. */
char *object_packed_source_name(const struct object *object, const char *path);
