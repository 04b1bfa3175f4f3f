#include "host/perfdata/data_source.h"

#include "host/base/memory.h"

/* The TLB's part has the same two bits. */
enum { HIT_OR_MISS = MEM_LEVEL_HIT | MEM_LEVEL_MISS };

static const char not_available[] = "N/A";

/* Names with " or " between them. */
struct alternatives {
    struct buffer *out;
    const char *last; /* NULL while there is none. */
};

static unsigned bits(uint64_t word, unsigned first, unsigned count)
{
    return (unsigned)(word >> first) & ((1U << count) - 1);
}

struct data_source data_source_decode(uint64_t word)
{
    return (struct data_source){
        .operation = bits(word, 0, 5),
        .level = bits(word, 5, 14),
        .snoop = bits(word, 19, 5) | bits(word, 38, 2) * MEM_SNOOP_FORWARDED,
        .lock = bits(word, 24, 2),
        .tlb = bits(word, 26, 7),
        .level_number = bits(word, 33, 4),
        .is_remote = bits(word, 37, 1),
        .blocked = bits(word, 40, 3),
        .hops = bits(word, 43, 3),
    };
}

static void add_name(struct alternatives *list, const char *name)
{
    if (!name || (list->last && strcmp(list->last, name) == 0))
        return;
    buffer_printf(list->out, "%s%s", list->last ? " or " : "", name);
    list->last = name;
}

static void add_names(struct alternatives *list, unsigned set, const char *const *by_bit,
                      size_t count)
{
    for (size_t bit = 0; bit < count; bit++)
        if (set >> bit & 1)
            add_name(list, by_bit[bit]);
}

static void finish(struct alternatives *list, unsigned outcome)
{
    if (!list->last)
        buffer_add_text(list->out, not_available);
    if (outcome & MEM_LEVEL_HIT)
        buffer_add_text(list->out, " hit");
    if (outcome & MEM_LEVEL_MISS)
        buffer_add_text(list->out, " miss");
}

void data_source_print_level(struct buffer *out, struct data_source source)
{
    /* clang-format off */
    static const char *const by_bit[] = {
        [3] = "L1", "LFB/MAB", "L2", "L3", "Local RAM", "Remote RAM (1 hop)", "Remote RAM (2 hops)",
        "Remote Cache (1 hop)", "Remote Cache (2 hops)", "I/O", "Uncached"};
    static const char *const by_number[16] = {
        [1] = "L1", "L2", "L3", "L4", "L2 MHB", "Memory-side Cache", "L0", "Uncached", "CXL", "I/O",
        "Any cache", "LFB/MAB", "RAM", "PMEM"};
    static const char *const by_hops[8] = {
        [1] = "core, same node", "node, same socket", "socket, same board", "board"};
    /* clang-format on */
    struct alternatives list = {out, NULL};

    if (source.is_remote)
        buffer_add_text(out, "Remote ");
    if (by_hops[source.hops])
        buffer_printf(out, "%s ", by_hops[source.hops]);
    else
        add_names(&list, source.level, by_bit, COUNT_OF(by_bit));
    add_name(&list, by_number[source.level_number]);
    finish(&list, source.level & HIT_OR_MISS);
}

void data_source_print_snoop(struct buffer *out, struct data_source source)
{
    static const char *const by_bit[] = {[1] = "None", "Hit", "Miss", "HitM", "Fwd", "Peer"};
    struct alternatives list = {out, NULL};

    add_names(&list, source.snoop, by_bit, COUNT_OF(by_bit));
    finish(&list, 0);
}

void data_source_print_tlb(struct buffer *out, struct data_source source)
{
    static const char *const by_bit[] = {[3] = "L1", "L2", "Walker", "Fault"};
    struct alternatives list = {out, NULL};

    add_names(&list, source.tlb, by_bit, COUNT_OF(by_bit));
    finish(&list, source.tlb & HIT_OR_MISS);
}

void data_source_print_lock(struct buffer *out, struct data_source source)
{
    if (source.lock & MEM_LOCK_UNKNOWN)
        buffer_add_text(out, not_available);
    else
        buffer_add_text(out, source.lock & MEM_LOCK_LOCKED ? "Yes" : "No");
}

void data_source_print_blocked(struct buffer *out, struct data_source source)
{
    if (!source.blocked || source.blocked & MEM_BLOCKED_UNKNOWN)
        buffer_printf(out, " %s", not_available);
    else
        buffer_printf(out, "%s%s", source.blocked & MEM_BLOCKED_DATA ? " Data" : "",
                      source.blocked & MEM_BLOCKED_ADDRESS ? " Addr" : "");
}

void data_source_print(struct buffer *out, struct data_source source)
{
    static const char *const operations[] = {not_available, "LOAD", "STORE", "PFETCH", "EXEC"};
    static const struct {
        const char *label;
        void (*print)(struct buffer *out, struct data_source source);
    } parts[] = {
        {"LVL", data_source_print_level},   {"SNP", data_source_print_snoop},
        {"TLB", data_source_print_tlb},     {"LCK", data_source_print_lock},
        {"BLK", data_source_print_blocked},
    };

    buffer_printf(out, "|OP %s",
                  source.operation ? operations[__builtin_ctz(source.operation)] : "No");
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        buffer_printf(out, "|%s ", parts[i].label);
        parts[i].print(out, source);
    }
}
