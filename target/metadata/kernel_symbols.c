#include "target/metadata/kernel_symbols.h"

#include <string.h>
#include <unistd.h>

#include "shared/crc32.h"
#include "shared/sparse.h"
#include "target/link/sender.h"
#include "target/metadata/kallsyms.h"
#include "target/metadata/kernel_hits.h"
#include "target/metadata/kernel_maps.h"
#include "target/sources/sources.h"

enum {
    LINES_A_STEP = 128,     /* Skipped ones too: most of the time is the kernel's, to print them. */
    MODULE_HITS_MAX = 1024, /* In one pass. */
    NAME_SIZE = 128,
    MODULE_SIZE = 56,
    /* Between passes we wait this many times as long as one took. */
    REST_FACTOR = 400,
    /* Symbols further below the anchor, such as ARM's vectors, have no real addresses. */
    BEFORE_ANCHOR_MAX = 16 << 20,
};

#define SHORTEST_REST SECOND
#define LONGEST_REST (60 * SECOND)

/* The best symbol so far for an address. */
struct candidate {
    uint64_t start;
    int rank; /* Among names for the same place; 0 if it is no function. */
    char name[NAME_SIZE], module[MODULE_SIZE];
};

/* It knows only of the symbols between the hits before and after it. If none lies before it, it is
 * in the same function as the hit before. */
struct module_hit {
    uint64_t address, end;
    struct candidate *best;
    uint32_t ender; /* The hash of the module whose function starts at `end`; else 0. */
};

static enum { RESTING, IN_KERNEL, IN_MODULES, SENDING_MODULES } stage;
static struct reader kallsyms;
static bool has_news; /* An address came after the last pass began. */
static bool in_hurry;
static bool modules_are_new; /* No whole pass has seen them. */
static uint64_t next_pass, pass_time;

/* The symbols of the kernel proper are sorted, so each is sent as soon as the next one is read. */
static uint64_t kernel_start, next_hit;
static struct candidate current;

/* Those of modules come in any order, so their hits wait here for the end of the file. If they are
 * too many, another pass goes on at `modules_from`. */
static SPARSE struct module_hit module_hits[MODULE_HITS_MAX];
static SPARSE struct candidate candidates[MODULE_HITS_MAX];
static unsigned hit_count, candidate_count;
static uint64_t modules_from;
static uint32_t pass_version; /* Of the modules, when the pass began. */

void kernel_symbols_init(void)
{
    kernel_hits_clear();
    stage = RESTING;
    has_news = in_hurry = modules_are_new = false;
    modules_from = 0;
    next_pass = kernel.now() + SHORTEST_REST;
}

void kernel_symbols_defer(void)
{
    next_pass = kernel.now() + LONGEST_REST / 2;
}

void kernel_symbols_soon(void)
{
    uint64_t soon = kernel.now() + SHORTEST_REST / 4;

    next_pass = soon < next_pass ? soon : next_pass;
    modules_are_new = true;
}

void kernel_symbols_hit(uint64_t address)
{
    /* All of a 64-bit kernel lies in the top half. Anything else is a stray word of a chain. */
    if (address >> 63 == kernel_maps_anchor() >> 63)
        has_news |= kernel_hits_add(address);
}

void kernel_symbols_forget(void)
{
    kernel_hits_uncover();
    has_news |= kernel_hits_next(0) != 0;
}

void kernel_symbols_hurry(void)
{
    in_hurry |= has_news;
}

/* The name that people know is not weak, is global and has few underscores. */
static int rank_of(const struct kallsyms_line *line)
{
    int rank = line->type == 'T' ? 24 : line->type == 't' ? 16 : 8;

    for (const char *name = line->name; *name == '_' && name < line->name + 4; name++)
        rank--;
    return kallsyms_is_code(line) ? rank : 0;
}

static void copy_text(char *out, size_t size, const char *text)
{
    *(char *)mempcpy(out, text, strnlen(text, size - 1)) = '\0';
}

static void consider(struct candidate *best, const struct kallsyms_line *line)
{
    if (line->address < best->start ||
        (line->address == best->start && rank_of(line) <= best->rank))
        return;
    best->start = line->address;
    best->rank = rank_of(line);
    copy_text(best->name, NAME_SIZE, line->name);
    copy_text(best->module, MODULE_SIZE, line->module);
}

/* True if it sent the symbol, which it does if one of its addresses is still to be named. */
static bool send_if_hit(const struct candidate *best, uint64_t end, uint32_t stamp)
{
    struct kernel_symbol symbol = {best->start, end - best->start, best->name, best->module, stamp};
    uint64_t hit = kernel_hits_next(best->start);

    if (best->rank == 0 || hit == 0 || hit >= end)
        return false;
    sender_kernel_symbol(&symbol);
    kernel_hits_cover(best->start, end);
    return true;
}

/* `next_hit` spares most lines a search. True if one was sent. */
static bool read_kernel_line(const struct kallsyms_line *line)
{
    bool sent = false;

    if (line->address + BEFORE_ANCHOR_MAX < kernel_maps_anchor())
        return false;
    if (!kernel_start && kallsyms_is_code(line))
        kernel_start = line->address;
    if (line->address > next_hit && kernel_start) {
        sent = send_if_hit(&current, line->address, STAMP_NONE);
        next_hit = kernel_hits_next(line->address) ?: UINT64_MAX;
        /* Modules may also lie below the kernel. */
        if (next_hit == UINT64_MAX && (kernel_hits_next(0) ?: UINT64_MAX) >= kernel_start)
            stage = SENDING_MODULES;
    }
    consider(&current, line);
    return sent;
}

static void begin_modules(void)
{
    uint64_t hit = kernel_hits_next(modules_from);

    for (; hit && hit_count < MODULE_HITS_MAX; hit = kernel_hits_next(hit + 1))
        if (hit < kernel_start || hit >= current.start)
            module_hits[hit_count++] = (struct module_hit){.address = hit, .end = UINT64_MAX};
    modules_from = hit;
    stage = hit_count ? IN_MODULES : SENDING_MODULES;
}

static uint32_t hash_module(const char *module)
{
    return crc32_add(1, module, strlen(module));
}

/* The first at `address` or later. */
static unsigned find_module_hit(uint64_t address)
{
    unsigned low = 0, high = hit_count;

    while (low < high) {
        unsigned middle = (low + high) / 2;

        if (module_hits[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void read_module_line(const struct kallsyms_line *line)
{
    unsigned index = find_module_hit(line->address);
    struct module_hit *next = &module_hits[index];

    if (index > 0 && line->address < next[-1].end) {
        next[-1].end = line->address;
        next[-1].ender = kallsyms_is_code(line) ? hash_module(line->module) : 0;
    }
    if (index == hit_count)
        return;
    if (!next->best)
        next->best = memset(&candidates[candidate_count++], 0, sizeof *candidates);
    consider(next->best, line);
}

static void read_lines(void)
{
    struct kallsyms_line line;

    for (unsigned i = 0; i < LINES_A_STEP && stage != SENDING_MODULES; i++) {
        if (stage == IN_KERNEL && kernel_start)
            i += kallsyms_skip_below(&kallsyms, next_hit);
        if (!kallsyms_next(&kallsyms, &line)) {
            stage = SENDING_MODULES;
        } else if (stage == IN_MODULES || line.module[0]) {
            if (stage == IN_KERNEL)
                begin_modules();
            read_module_line(&line);
        } else if (read_kernel_line(&line)) {
            break;
        }
    }
    /* It never came to the modules. */
    if (stage == SENDING_MODULES && hit_count == 0)
        modules_from = 0;
}

/* The samples that wait are from before a change, and go ahead of the new modules' mappings. */
static void check_modules(void)
{
    if (kernel_maps_check())
        sources_drain();
}

/* From the highest hit down. */
static void send_module_symbol(void)
{
    const struct module_hit *last = &module_hits[hit_count - 1];
    const struct candidate *best = NULL;

    while (!best && hit_count > 0)
        best = module_hits[--hit_count].best;
    if (!best)
        return;

    uint64_t end = last->end, page_end = (best->start | ((unsigned)getpagesize() - 1)) + 1;
    uint32_t stamp;

    /* Nothing says where a module's last function ends, and other code may have lain after it. */
    if ((last->ender != hash_module(best->module) || end - best->start > KERNEL_HIT_RANGE_MAX) &&
        end > page_end)
        end = page_end;
    check_modules();
    stamp = kernel_maps_stamp(best->module, pass_version);
    if (stamp || kernel_symbol_is_generated(best->module))
        send_if_hit(best, end, stamp);
    else
        has_news |= pass_version != kernel_maps_version();
}

static void begin_pass(void)
{
    /* A pass that goes on with the modules leaves the news for one that starts at the bottom. */
    if (!modules_from)
        has_news = in_hurry = false;
    stage = IN_KERNEL;
    pass_time = kernel_start = next_hit = 0;
    hit_count = candidate_count = 0;
    current = (struct candidate){0};
    check_modules();
    pass_version = kernel_maps_version();
    reader_open(&kallsyms, KALLSYMS_PATH);
}

static void end_pass(void)
{
    uint64_t rest = pass_time * REST_FACTOR;

    reader_close(&kallsyms);
    stage = RESTING;
    if (!modules_from) {
        kernel_hits_make_room();
        modules_are_new = pass_version != kernel_maps_version();
    }
    rest = rest < SHORTEST_REST ? SHORTEST_REST : rest > LONGEST_REST ? LONGEST_REST : rest;
    next_pass = kernel.now() + rest;
    if (modules_are_new)
        kernel_symbols_soon();
}

bool kernel_symbols_can_wait(void)
{
    return !modules_are_new && !kernel_hits_crowded();
}

bool kernel_symbols_step(void)
{
    uint64_t began = kernel.now();

    if (stage == RESTING) {
        if (!modules_from &&
            !(has_news && (in_hurry || began >= next_pass || kernel_hits_crowded())))
            return false;
        begin_pass();
    } else if (stage != SENDING_MODULES) {
        read_lines();
    } else if (hit_count > 0) {
        send_module_symbol();
    } else {
        end_pass();
    }
    pass_time += kernel.now() - began;
    return true;
}
