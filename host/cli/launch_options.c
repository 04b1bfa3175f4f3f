#include "host/cli/launch_options.h"

#include <inttypes.h>

#include "host/base/memory.h"
#include "host/link/launch/console.h"

#define AT(field) offsetof(struct launch_options, field)

const struct option_spec launch_specs[] = {
    {0, OPTION_TEXT, AT(console), "console", "DEVICE[,BAUD]", "through a logged-in serial console"},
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

bool launch_request_check(const struct launch_request *request, char *const *command,
                          struct error *error)
{
    const struct launch_options *launch = &request->launch;
    const struct record_options *record = &request->record;
    struct record_settings settings;
    struct link_address address;
    const char *problem = record_options_check(record, &settings);

    if (count_transports(launch) != 1)
        return error_set(error, "give one of --console, --ssh and --adb");
    if (launch->ssh && !*launch->ssh)
        return error_set(error, "--ssh needs a destination, as in root@board");
    if (launch->console && launch->client)
        return error_set(error, "--client goes with --ssh or --adb");
    if (launch->console && !console_parse(&address, launch->console, error))
        return false;
    if (problem)
        return error_set(error, "%s", problem);
    if (!*command && !record->all_cpus && !record->kmem && !record->cpus && !record->pids.count &&
        !record->tids.count)
        return error_set(error, "nothing to record: give a command after --, or -a, -C, -p or -t");
    return true;
}

static void add_given_options(struct words *words, const struct option_spec *spec,
                              const struct record_options *options)
{
    for (; spec->name; spec++) {
        const void *value = (const char *)options + spec->offset;
        const struct option_list *list = value;

        if (!spec->help)
            continue;
        if (spec->kind == OPTION_FLAG && *(const bool *)value)
            vec_push(words, memory_printf("--%s", spec->name));
        if ((spec->kind == OPTION_TEXT || spec->kind == OPTION_ATTACHED) && *(char *const *)value)
            vec_push(words, memory_printf("--%s=%s", spec->name, *(char *const *)value));
        if (spec->kind == OPTION_NUMBER && *(const uint64_t *)value)
            vec_push(words, memory_printf("--%s=%" PRIu64, spec->name, *(const uint64_t *)value));
        for (unsigned i = 0; spec->kind == OPTION_LIST && i < list->count; i++)
            vec_push(words, memory_printf("--%s=%s", spec->name, list->items[i]));
    }
}

struct launch *launch_request_start(const struct launch_request *request, char *const *command,
                                    struct error *error)
{
    struct words words = {0};

    add_given_options(&words, record_target_specs, &request->record);
    add_given_options(&words, record_sampling_specs, &request->record);
    vec_push(&words, memory_strdup("--"));
    for (; *command; command++)
        vec_push(&words, memory_strdup(*command));
    vec_push(&words, NULL);

    struct launch *launch = launch_start(&request->launch, words.items, error);

    vec_each(word, &words)
        free(*word);
    vec_deinit(&words);
    return launch;
}
