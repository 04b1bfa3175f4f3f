#include "host/symbols/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

/* The demanglers' stack grows with the first, and a short name can expand exponentially. */
enum { MANGLED_MAX = 4096, DEMANGLED_MAX = 64 << 10 };

typedef int demangler_fn(const char *name, int options, demangle_callbackref emit, void *context);

struct demangle_sink {
    struct buffer *out;
    size_t start;
    jmp_buf too_long;
};

static void emit(const char *text, size_t size, void *context)
{
    struct demangle_sink *sink = context;

    if (sink->out->count - sink->start + size > DEMANGLED_MAX)
        longjmp(sink->too_long, 1);
    buffer_add(sink->out, text, size);
}

static bool attempt(demangler_fn *demangler, int options, const char *name, struct buffer *out)
{
    struct demangle_sink sink = {.out = out, .start = out->count};

    if (setjmp(sink.too_long) == 0) {
        if (demangler(name, options, emit, &sink))
            return true;
    }
    out->count = sink.start;
    return false;
}

void demangle_name(struct buffer *out, const char *name)
{
    size_t length = strcspn(name, "@");
    char mangled[MANGLED_MAX];

    if (name[0] == '_' && length < sizeof mangled) {
        memcpy(mangled, name, length);
        mangled[length] = '\0';
        /* Rust first, because its older names are valid C++ ones too. */
        if (attempt(rust_demangle_callback, DMGL_NO_OPTS, mangled, out) ||
            attempt(cplus_demangle_v3_callback, DMGL_NO_RECURSE_LIMIT, mangled, out))
            name += length;
    }
    buffer_add_text(out, name);
}

void demangle_parameters(struct buffer *out, const char *name)
{
    enum { OPTIONS = DMGL_NO_RECURSE_LIMIT | DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP };
    struct buffer mangled = {0}, plain = {0}, full = {0};

    buffer_add(&mangled, name, strcspn(name, "@"));
    name = buffer_text(&mangled);
    demangle_name(&plain, name);
    if (name[0] == '_' && mangled.count < MANGLED_MAX &&
        attempt(cplus_demangle_v3_callback, OPTIONS, name, &full) && full.count > plain.count &&
        strncmp(full.items, buffer_text(&plain), plain.count) == 0 &&
        full.items[plain.count] == '(')
        buffer_add(out, full.items + plain.count, full.count - plain.count);
    vec_deinit(&mangled);
    vec_deinit(&plain);
    vec_deinit(&full);
}
