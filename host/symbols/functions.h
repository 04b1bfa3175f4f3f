/* All the functions of an object's symbol tables, with what tells apart those of one name. */
#pragma once

#include "host/symbols/object.h"

/* The texts are the file's: untrusted, and valid as long as the object. */
struct object_function {
    uint64_t start;
    const char *name;     /* Mangled. */
    const char *unit;     /* The source file of a static function, or "". */
    unsigned unit_number; /* Tells apart files of one name, in the order of linking. */
    bool is_indirect;     /* An IFUNC, whose code is that of its resolver. */
};

typedef void object_function_fn(void *context, const struct object_function *function);

/* A function may come twice. It reads only the files that the object's names were taken from. */
void object_list_functions(struct object *object, object_function_fn *take, void *context);
/* Equal for files with the same code. 0 without a file. */
uint64_t object_code_fingerprint(struct object *object);
/* Whether the object's symbols have their names demangled. */
bool object_demangles(struct object *object);
