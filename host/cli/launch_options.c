#include "host/cli/launch_options.h"

#include <ctype.h>
#include <inttypes.h>

#include "host/base/memory.h"
#include "host/link/launch/console_address.h"
#include "host/probe/probe_value.h"

#define AT(field) offsetof(struct launch_options, field)

const struct option_spec launch_specs[] = {
    {0, OPTION_TEXT, AT(console), "console", "CONSOLE",
     "through DEVICE[,BAUD], tcp:HOST:PORT, telnet:HOST[:PORT], rfc2217:HOST:PORT[,BAUD] or "
     "exec:COMMAND"},
    {0, OPTION_TEXT, AT(login), "login", "USER",
     "log in there; the password is asked for, or is $PHOST_PASSWORD"},
    {0, OPTION_TEXT, AT(ssh), "ssh", "DEST", "through ssh"},
    {0, OPTION_OPTIONAL, AT(adb), "adb", "SERIAL", "through adb"},
    {0, OPTION_TEXT, AT(client), "client", "COMMAND", "the ssh or adb to run, as in 'ssh -p 2222'"},
    {0, OPTION_TEXT, AT(agent), "agent", "FILE", "the ptarget to send (default: by the CPU)"},
    {0, OPTION_TEXT, AT(remote_dir), "remote-dir", "DIR", "the board's folder to keep it in"},
    {0},
};

struct words {
    char **items;
    size_t count, capacity;
};

static int count_transports(const struct launch_options *options)
{
    return !!options->console + !!options->ssh + !!options->adb;
}

bool launch_request_given(const struct launch_request *request)
{
    return count_transports(&request->launch);
}

static bool is_user_name(const char *name)
{
    for (const char *at = name; *at; at++)
        if (iscntrl((unsigned char)*at))
            return false;
    return *name;
}

static bool check_transport(const struct launch_options *launch, struct error *error)
{
    struct console_address address;

    if (count_transports(launch) != 1)
        return error_set(error, "give one of --console, --ssh and --adb");
    if (launch->ssh && !*launch->ssh)
        return error_set(error, "--ssh needs a destination, as in root@board");
    if (launch->console && launch->client)
        return error_set(error, "--client goes with --ssh or --adb");
    if (launch->login && launch->ssh)
        return error_set(error, "--login goes with --console; write --ssh USER@HOST");
    if (launch->login && !is_user_name(launch->login))
        return error_set(error, "--login needs a user's name, such as root");
    return !launch->console || console_address_parse(&address, launch->console, error);
}

bool launch_request_check(const struct launch_request *request, char *const *command,
                          struct error *error)
{
    const struct record_options *record = &request->record;
    struct record_settings settings;
    const char *problem = record_options_check(record, &settings);

    if (!check_transport(&request->launch, error))
        return false;
    if (problem)
        return error_set(error, "%s", problem);
    if (!*command && !settings.sched && !record->all_cpus && !record->kmem && !record->cpus &&
        !record->pids.count && !record->tids.count)
        return error_set(error, "nothing to record: give a command after --, or -a, -C, -p or -t");
    return true;
}

struct list_item {
    unsigned place;
    const char *option, *value;
};

static int compare_places(const void *left, const void *right)
{
    return (int)((const struct list_item *)left)->place -
           (int)((const struct list_item *)right)->place;
}

/* In the order in which they were given, as a --filter belongs to the -e before it. */
static void add_given_lists(struct words *words, const struct option_spec *spec,
                            const void *options)
{
    VEC(struct list_item) items = {0};

    for (; spec->name; spec++) {
        const struct option_list *list = (const void *)((const char *)options + spec->offset);

        for (unsigned i = 0; spec->help && spec->kind == OPTION_LIST && i < list->count; i++)
            vec_push(&items, (struct list_item){list->places[i], spec->name, list->items[i]});
    }
    vec_sort(&items, compare_places);
    vec_each(item, &items)
        vec_push(words, memory_printf("--%s=%s", item->option, item->value));
    vec_deinit(&items);
}

static void add_given_options(struct words *words, const struct option_spec *spec,
                              const void *options)
{
    add_given_lists(words, spec, options);
    for (; spec->name; spec++) {
        const void *value = (const char *)options + spec->offset;

        if (!spec->help)
            continue;
        if (spec->kind == OPTION_FLAG && *(const bool *)value)
            vec_push(words, memory_printf("--%s", spec->name));
        if ((spec->kind == OPTION_TEXT || spec->kind == OPTION_ATTACHED) && *(char *const *)value)
            vec_push(words, memory_printf("--%s=%s", spec->name, *(char *const *)value));
        if (spec->kind == OPTION_NUMBER && *(const uint64_t *)value)
            vec_push(words, memory_printf("--%s=%" PRIu64, spec->name, *(const uint64_t *)value));
    }
}

static void add_operands(struct words *words, char *const *operands)
{
    vec_push(words, memory_strdup("--"));
    for (; *operands; operands++)
        vec_push(words, memory_strdup(*operands));
    vec_push(words, NULL);
}

static void free_words(struct words *words)
{
    vec_each(word, words)
        free(*word);
    vec_deinit(words);
}

/* Adds each function's entry and exits. The arena holds the new values. */
static bool locate_probes(struct option_list *probes, const struct resolver_options *symbols,
                          struct arena *arena, struct error *error)
{
    struct resolver *resolver = probes->count ? resolver_create(symbols, error) : NULL;
    bool ok = resolver || !probes->count;

    for (unsigned i = 0; ok && i < probes->count; i++) {
        struct buffer value = {0};

        ok = probe_value_complete(resolver, probes->items[i], &value, error) ||
             error_prefix(error, "--probe");
        probes->items[i] = arena_strdup(arena, buffer_text(&value));
        vec_deinit(&value);
    }
    resolver_destroy(resolver);
    return ok;
}

static struct launch *start(const struct launch_request *request, char *const *command,
                            struct error *error)
{
    struct launch_options options = request->launch;
    struct words words = {0};

    options.link_timeout = request->record.link_timeout;
    options.needs_library = request->record.heap;
    add_given_options(&words, record_target_specs, &request->record);
    add_given_options(&words, record_sampling_specs, &request->record);
    add_operands(&words, command);

    struct launch *launch = launch_start(&options, words.items, error);

    free_words(&words);
    return launch;
}

struct launch *launch_request_start(const struct launch_request *request, char *const *command,
                                    struct error *error)
{
    struct launch_request located = *request;
    struct arena arena = {0};
    struct launch *launch = locate_probes(&located.record.probes, request->symbols, &arena, error)
                                ? start(&located, command, error)
                                : NULL;

    arena_deinit(&arena);
    return launch;
}

int launch_options_run(const struct launch_options *options, const char *const *lead,
                       const struct option_group *groups, char *const *operands, FILE *out)
{
    struct words words = {0};
    struct error error;
    int status;

    for (; *lead; lead++)
        vec_push(&words, memory_strdup(*lead));
    for (; groups->specs; groups++)
        add_given_options(&words, groups->specs, groups->values);
    add_operands(&words, operands);
    if (!launch_run_job(options, words.items, out, &status, &error))
        status = command_fail(&error);
    free_words(&words);
    return status;
}

int launch_options_relay(const struct subcommand *command, char **argv)
{
    struct launch_options options = {0};
    const struct option_group groups[] = {{launch_specs, &options}, {0}};
    struct option_result parsed;
    struct error error;
    int status;

    if (!command_parse(command, groups, argv, &parsed, &status))
        return status;
    if (!check_transport(&options, &error))
        return command_misused(command, &error);
    return launch_options_run(&options, (const char *[]){command->name, NULL},
                              &(struct option_group){0}, parsed.operands, stdout);
}
