/* The syntax of -e, which is perf's:
 *
 *     list  = (event | "{" event ("," event)* "}" [":" modifiers]) ["," list]
 *     event = name ["/" terms "/" [modifiers]] [":" modifiers]
 *
 * A name is a generic event, a PMU's named event, SYSTEM:TRACEPOINT, or before terms a PMU. */
#include <string.h>

#include "shared/options.h"
#include "target/events/pmu.h"
#include "target/events/tracepoint.h"
#include "target/files.h"

static bool are_modifiers(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (!strchr("ukhpPS", text[i]))
            return false;
    return length > 0;
}

static void set_modifiers(struct evsel *event, const char *letters, size_t count)
{
    struct perf_event_attr *attr = &event->attr;

    for (size_t i = 0; i < count; i++) {
        char letter = letters[i];

        if (letter == 'S') {
            event->reads_group = true;
        } else if (letter == 'p' || letter == 'P') {
            attr->precise_ip = letter == 'P' || attr->precise_ip == 3 ? 3 : attr->precise_ip + 1;
        } else {
            /* Naming one level leaves out those that aren't named. */
            if (!event->privilege_named)
                attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = true;
            event->privilege_named = true;
            attr->exclude_user &= letter != 'u';
            attr->exclude_kernel &= letter != 'k';
            attr->exclude_hv &= letter != 'h';
        }
    }
}

/* `pmu` is NULL for an event that isn't written as a PMU and its terms. */
static bool set_term(struct evsel *event, const char *pmu, const char *term, const char *text)
{
    struct perf_event_attr *attr = &event->attr;
    bool is_frequency = strcmp(term, "freq") == 0, is_inherit = strcmp(term, "inherit") == 0;
    uint64_t value = 1;
    const char *end = text ? options_number(text, &value) : "";

    if (strcmp(term, "name") == 0 && text && *text) {
        say_into(event->name, sizeof event->name, "%s", text);
        return true;
    }
    if (!end || *end)
        return false;
    if (is_frequency || strcmp(term, "period") == 0) {
        attr->freq = is_frequency;
        attr->sample_period = value;
        return text && value > 0 && value <= INT64_MAX;
    }
    if (is_inherit || strcmp(term, "no-inherit") == 0) {
        event->inherit_named = true;
        attr->inherit = is_inherit == (value != 0);
        return true;
    }
    return pmu &&
           (pmu_set_term(pmu, term, value, attr) || (!text && pmu_set_named(pmu, term, attr)));
}

static bool set_terms(struct evsel *event, const char *pmu, char *terms)
{
    while (*terms) {
        char *value;
        const char *term = pmu_take_term(&terms, &value);

        if (!set_term(event, pmu, term, value))
            return say("%s: the term '%s' is unknown or has a bad value; there are period=N, "
                       "freq=N, inherit, no-inherit, name=TEXT and those in `ptarget list`",
                       event->name, term);
    }
    return true;
}

static bool append(struct event_list *list, const struct evsel *event)
{
    if (list->count == EVENTS_MAX)
        return say("%s: more than %d events; name fewer", event->name, EVENTS_MAX);
    list->items[list->count] = *event;
    list->items[list->count].leader = list->items[list->count].owner = (uint8_t)list->count;
    list->count++;
    return true;
}

static bool unknown(const char *name)
{
    return say("%s: no such event; `ptarget list` shows what this board has", name);
}

/* The pattern may have one `*`. */
static bool matches(const char *pattern, const char *name)
{
    size_t head = (size_t)(strchrnul(pattern, '*') - pattern), length = strlen(name);
    const char *tail = pattern + head + 1;

    if (!pattern[head])
        return strcmp(pattern, name) == 0;
    return length >= head + strlen(tail) && strncmp(pattern, name, head) == 0 &&
           strcmp(tail, name + length - strlen(tail)) == 0;
}

static bool append_tracepoints(struct event_list *list, struct evsel *event, const char *system,
                               const char *pattern)
{
    const char *folder = tracepoint_folder();
    struct reader names = {0};
    unsigned first = list->count;
    bool fits = true;

    if (!folder)
        return say("%s: no tracepoints can be read; " TRACEFS_ADVICE, event->name);
    event->attr.type = PERF_TYPE_TRACEPOINT;
    reader_open(&names, "%s/%s", folder, system);
    for (const char *name; fits && (name = reader_name(&names));) {
        int id = -1;

        if (matches(pattern, name))
            id = text_number(file_line("%s/%s/%s/id", folder, system, name), -1);
        if (id < 0)
            continue;
        event->attr.config = (unsigned)id;
        say_into(event->tracepoint, sizeof event->tracepoint, "%s/%s", system, name);
        event->call_site = tracepoint_find_field(event->tracepoint, "unsigned long call_site");
        if (strchr(pattern, '*'))
            say_into(event->name, sizeof event->name, "%s:%s", system, name);
        fits = append(list, event);
    }
    reader_close(&names);
    return fits && (list->count > first || unknown(event->name));
}

/* Ends `text` at the first `mark`, and returns what followed it, or NULL. */
static char *cut(char *text, char mark)
{
    text = strchr(text, mark);
    if (text)
        *text++ = '\0';
    return text;
}

static bool parse_event(struct event_list *list, const char *text, size_t length)
{
    struct evsel event = {0};
    char name[EVENT_NAME_SIZE], *terms, *modifiers = NULL, *second;
    const char *pmu = NULL;

    /* Room is kept for the ":u" of an event that is confined to user space. */
    if (length > sizeof name - 3)
        return say("%.*s...: an event has at most %d characters", 32, text, EVENT_NAME_SIZE - 3);
    say_into(name, length + 1, "%s", text);
    memcpy(event.name, name, length);
    terms = cut(name, '/');
    if (terms && !(modifiers = cut(terms, '/')))
        return say("%s: the terms need a closing /", event.name);
    second = cut(name, ':');
    if (terms)
        modifiers = *modifiers ? modifiers + (*modifiers == ':') : NULL;
    else if (second)
        modifiers = cut(second, ':');

    if (event_name_resolve(name, &event.attr)) {
        pmu_spread_over_cores(&event);
    } else if (terms && !second && pmu_select(name, &event)) {
        pmu = name;
    } else if (!pmu_find_named(name, &event)) {
        if (!second || (!modifiers && are_modifiers(second, strlen(second))))
            return unknown(event.name);
        event.attr.type = PERF_TYPE_TRACEPOINT;
    }
    /* Only a tracepoint's name has two parts. */
    if (second && event.attr.type != PERF_TYPE_TRACEPOINT) {
        if (modifiers)
            return unknown(event.name);
        modifiers = second;
        second = NULL;
    }
    if (modifiers && !are_modifiers(modifiers, strlen(modifiers)))
        return say("%s: the modifiers are u, k, h, p, P and S", event.name);
    if (modifiers)
        set_modifiers(&event, modifiers, strlen(modifiers));
    if (terms && !set_terms(&event, pmu, terms))
        return false;
    return second ? append_tracepoints(list, &event, name, second) : append(list, &event);
}

/* Commas between slashes belong to the terms. */
static size_t event_length(const char *text)
{
    bool in_terms = false;
    size_t length = 0;

    for (; text[length] && (in_terms || !strchr(",{} ", text[length])); length++)
        in_terms ^= text[length] == '/';
    return length;
}

static const char *skip_spaces(const char *text)
{
    while (*text == ' ')
        text++;
    return text;
}

/* `text` follows the closing brace. Returns what follows the group's modifiers. */
static const char *close_group(struct event_list *list, unsigned leader, const char *text)
{
    size_t length = *text == ':' ? event_length(text + 1) : 0;

    if (!are_modifiers(text + 1, length))
        length = 0;
    for (unsigned i = leader; i < list->count; i++) {
        list->items[i].leader = (uint8_t)leader;
        set_modifiers(&list->items[i], text + 1, length);
    }
    return length ? text + 1 + length : text;
}

bool event_list_parse(struct event_list *list, const char *text)
{
    int leader = -1;

    pmu_scan_cores();
    for (const char *at = text;; at++) {
        size_t length;

        at = skip_spaces(at);
        if (*at == '{' && leader < 0) {
            leader = (int)list->count;
            at = skip_spaces(at + 1);
        }
        length = event_length(at);
        if (length == 0)
            break;
        if (!parse_event(list, at, length))
            return false;
        at = skip_spaces(at + length);
        if (*at == '}' && leader >= 0) {
            at = skip_spaces(close_group(list, (unsigned)leader, at + 1));
            leader = -1;
        }
        if (!*at && leader < 0)
            return true;
        if (*at != ',')
            break;
    }
    return say("-e '%.*s': write events as in cycles:u,cs or {cycles,faults}:S", 200, text);
}

bool event_list_add_paired(struct event_list *list, const char *name, enum pair_role role)
{
    struct evsel *event = &list->items[list->count];

    if (!event_list_parse(list, name))
        return false;
    event->pair = role;
    event->attr.sample_period = 1;
    return true;
}

bool event_list_filter(struct event_list *list, unsigned first, const char *filter)
{
    bool is_used = !filter;

    /* What has begun must be seen to end. */
    for (struct evsel *event = list->items + first; event < list->items + list->count; event++) {
        if (!event->tracepoint[0] || event->filter || event_closes(event))
            continue;
        event->filter = filter;
        is_used = true;
    }
    return is_used || say("--filter '%s' must follow an -e with a tracepoint", filter);
}

const struct evsel *event_list_timer(const struct event_list *list)
{
    const struct evsel *cycles = NULL;

    for (const struct evsel *event = list->items; event < list->items + list->count; event++) {
        if (event_is_clock(event))
            return event;
        if (!cycles && event->attr.type == PERF_TYPE_HARDWARE &&
            event->attr.config == PERF_COUNT_HW_CPU_CYCLES)
            cycles = event;
    }
    return cycles;
}
