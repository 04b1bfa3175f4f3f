/* The tracepoints of the kernel's slab and page allocators, whose fields differ between kernels. */
#pragma once

#include "host/perfdata/record.h"

enum kmem_allocator { KMEM_SLAB, KMEM_PAGES, KMEM_ALLOCATORS };

struct kmem_kind {
    const char *event_name;
    enum kmem_allocator allocator;
    bool is_free;
};

/* An allocation or a free. What its tracepoint doesn't have is 0. */
struct kmem_record {
    enum kmem_allocator allocator;
    bool is_free;
    bool has_failed;    /* An allocation gave no memory. */
    uint64_t address;   /* Of a page: its frame number, or before Linux 4.1 its struct page. */
    uint64_t call_site; /* A return address. */
    uint64_t bytes, bytes_requested;
    int node; /* That was asked for, or NO_NODE. */
    uint32_t order, gfp_flags, migrate_type;
};

struct kmem_reader;

/* NULL unless it is one of those tracepoints. */
const struct kmem_kind *kmem_kind_of(const struct event *event);
/* The first event of that kind, or NULL. */
const struct event *kmem_find_event(const struct recording *recording,
                                    enum kmem_allocator allocator, bool is_free);

struct kmem_reader *kmem_reader_create(const struct recording *recording);
void kmem_reader_destroy(struct kmem_reader *reader);
/* False for another event's sample, and for one that the recording has no usable format for. */
bool kmem_read(struct kmem_reader *reader, const struct record *sample, struct kmem_record *record);
/* Whether the pages that were read have frame numbers. */
bool kmem_has_frame_numbers(const struct kmem_reader *reader);
/* Appends the kernel's names for an allocation's flags, as in "GFP_KERNEL|__GFP_ZERO". */
void kmem_name_flags(struct kmem_reader *reader, struct buffer *out, const struct record *sample);
