#include "host/unwind/code_analysis/noreturn.h"

#include <string.h>

#include "host/base/memory.h"

static const char *const names[] = {
    "abort",          "exit",        "_exit",         "_Exit",
    "pthread_exit",   "longjmp",     "_longjmp",      "siglongjmp",
    "__longjmp_chk",  "__assert",    "__assert_fail", "__stack_chk_fail",
    "_Unwind_Resume", "__cxa_throw", "__cxa_rethrow",
};

/* As std::__throw_length_error(), whose name may be mangled or not. */
static bool throws_for_cxx_library(const char *name)
{
    if (strncmp(name, "_ZSt", 4) == 0)
        name += 4 + strspn(name + 4, "0123456789");
    else if (strncmp(name, "std::", 5) == 0)
        name += 5;
    else
        return false;
    return strncmp(name, "__throw_", 8) == 0;
}

bool noreturn_is_named(const struct code *code, uint64_t start)
{
    const struct symbol *symbol = object_symbol(code->object, code_strip_mode(code, start));

    if (!symbol || symbol->start != code_strip_mode(code, start))
        return false;

    size_t length = strcspn(symbol->name, "@");

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strlen(names[i]) == length && strncmp(names[i], symbol->name, length) == 0)
            return true;
    return throws_for_cxx_library(symbol->name);
}
