#include "host/analysis/kmem_callers.h"

#include "host/base/memory.h"
#include "host/perfdata/sample_arrays.h"

/* How the names begin, after any underscores, of the page allocator and of its tracepoint. */
static const char *const allocators[] = {
    "alloc_page",      "alloc_frozen_page", "get_free_page", "get_zeroed_page",     "folio_alloc",
    "vma_alloc_folio", "perf_trace_",       "traceiter_",    "trace_mm_page_alloc",
};

static bool is_allocator(const struct symbol *symbol)
{
    const char *name = symbol->name + strspn(symbol->name, "_");

    for (size_t i = 0; i < COUNT_OF(allocators); i++)
        if (strncmp(name, allocators[i], strlen(allocators[i])) == 0)
            return true;
    return false;
}

uint64_t kmem_page_call_site(const struct recording *recording, const struct record *sample,
                             kernel_frame_fn *kernel_frame, void *context)
{
    bool has_left_leaf = false;

    for (size_t i = 0; i < sample->sample.chain_length; i++) {
        uint64_t ip = sample_chain_entry(recording, sample, i);

        if (ip == PERF_CONTEXT_KERNEL)
            continue;
        if (ip >= PERF_CONTEXT_MAX)
            break;

        const struct frame *frame = kernel_frame(context, ip - 1);

        /* On ARM with unwind tables, a tracepoint's chain goes on with a stray word. */
        if (has_left_leaf && !frame->object)
            break;
        if (!frame->symbol || !is_allocator(frame->symbol))
            return ip;
        has_left_leaf = true;
    }
    return 0;
}

void kmem_start_at_call_site(const struct recording *recording, struct record *copy,
                             uint64_t call_site, struct buffer *chain)
{
    struct sample_fields *fields = &copy->sample;
    size_t at = 0;

    while (at < fields->chain_length && sample_chain_entry(recording, copy, at) != call_site)
        at++;
    if (call_site)
        fields->ip = call_site - 1;
    chain->count = 0;
    buffer_add_int(chain, PERF_CONTEXT_KERNEL, 8, recording->big_endian);
    buffer_add_int(chain, fields->ip, 8, recording->big_endian);
    /* Without the call in the chain, nothing is known to have led to it. */
    if (at == fields->chain_length) {
        fields->lean = NULL;
        fields->stack = fields->registers = NULL;
    }
    while (++at < fields->chain_length)
        buffer_add_int(chain, sample_chain_entry(recording, copy, at), 8, recording->big_endian);
    fields->chain = (const uint8_t *)chain->items;
    fields->chain_length = chain->count / 8;
    copy->misc = PERF_RECORD_MISC_KERNEL;
    copy->bytes = NULL;
    copy->size = 0;
}
