#include <fnmatch.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/archive/pack.h"
#include "host/base/file.h"
#include "host/base/memory.h"
#include "host/base/text.h"
#include "host/cli/input_command.h"
#include "host/view/common/json.h"
#include "host/view/export/export.h"

extern const struct subcommand archive_command;

struct archive_args {
    const char *operand, *output;
    char *default_output;
    bool sources, json;
    struct annotate_options finding; /* Only the prefix. */
    struct input_options input;
};

#define AT(member) offsetof(struct archive_args, member)

/* clang-format off */
static const struct option_spec specs[] = {
    {'o', OPTION_TEXT, AT(output), "output", "FILE", "where to write (default: the input's name and .tar.gz); - is standard output"},
    {0, OPTION_FLAG, AT(sources), "sources", NULL, "also pack the source files of the functions that were hit"},
    {0, OPTION_TEXT, AT(finding.prefix), "prefix", "DIR", "look for source files under this folder"},
    {0, OPTION_NUMBER, AT(finding.prefix_strip), "prefix-strip", "N", "first drop N leading folders from their paths"},
    {0, OPTION_FLAG, AT(json), "json", NULL, "list what was packed as JSON"},
    {0},
};
/* clang-format on */

static bool writes_to_stdout(const struct archive_args *args)
{
    return strcmp(args->output, "-") == 0;
}

static uint64_t in_kib(uint64_t size)
{
    return (size + 1023) >> 10;
}

static void list_as_text(const struct archive_contents *contents, struct buffer *out)
{
    vec_each(member, &contents->members) {
        buffer_printf(out, "%9" PRIu64 " KiB  %-9s  ", in_kib(member->size), member->kind);
        text_add_clean(out, member->name, strlen(member->name));
        buffer_add_text(out, "\n");
    }
}

static void list_as_json(const struct archive_contents *contents, uint64_t size, struct buffer *out)
{
    json_open(out, NULL, '{');
    json_value(out, "size", "%" PRIu64, size);
    json_open(out, "members", '[');
    vec_each(member, &contents->members) {
        char *name = text_clean(memory_strdup(member->name));

        json_open(out, NULL, '{');
        json_text(out, "name", name);
        json_text(out, "kind", member->kind);
        json_value(out, "size", "%" PRIu64, member->size);
        json_close(out, '}');
        free(name);
    }
    json_close(out, ']');
    json_open(out, "missing", '[');
    vec_each(gap, &contents->gaps) {
        json_open(out, NULL, '{');
        json_text(out, "path", gap->path);
        json_text(out, "reason", gap->reason);
        json_close(out, '}');
    }
    json_close(out, ']');
    json_close(out, '}');
    buffer_add_text(out, "\n");
}

static void tell(const struct archive_args *args, const struct input *input,
                 const struct archive_contents *contents, uint64_t size)
{
    struct buffer list = {0};

    if (args->json)
        list_as_json(contents, size, &list);
    else
        list_as_text(contents, &list);
    fputs(buffer_text(&list), writes_to_stdout(args) ? stderr : stdout);
    fflush(stdout);
    vec_deinit(&list);
    vec_each(gap, &contents->gaps)
        notice("not packed: %s: %s", gap->path, gap->reason);
    if (pipeline_provenance(input->pipeline)->filter)
        notice("the filters chose only the files; the recording is packed whole");
    notice("wrote %s: %zu files%s, %" PRIu64 " KiB",
           writes_to_stdout(args) ? "standard output" : args->output, contents->members.count,
           args->sources ? "" : " and no sources", in_kib(size));
}

/* It holds all that perf.data does, so only its owner may read it. */
static bool write_archive(const struct archive_args *args, const struct archive_contents *contents,
                          uint64_t *size, struct error *error)
{
    struct error later;
    struct stat status;

    vec_each(member, &contents->members)
        if (member->path && !export_spares_input(args->output, member->path, &later))
            return error_set(error, "%s is one of the files to pack; write to another",
                             args->output);

    FILE *file = writes_to_stdout(args) ? stdout : output_open_private(args->output, error);

    if (!file)
        return false;

    bool ok = archive_pack(contents, fileno(file), args->output, size, error);

    ok = output_close(file, args->output, ok ? error : &later) && ok;
    if (!ok && file != stdout && lstat(args->output, &status) == 0 && S_ISREG(status.st_mode))
        unlink(args->output);
    return ok;
}

static bool archive(const void *context, struct input *input, struct error *error)
{
    const struct archive_args *args = context;
    struct archive_contents contents;
    uint64_t size = 0;
    bool ok =
        archive_contents_init(&contents, input, args->sources ? &args->finding : NULL, error) &&
        write_archive(args, &contents, &size, error);

    if (ok)
        tell(args, input, &contents, size);
    archive_contents_deinit(&contents);
    return ok;
}

static bool check(void *context, struct error *error)
{
    struct archive_args *args = context;

    if (args->operand && args->input.path)
        return error_set(error, "name the recording once, with or without -i");
    if (args->operand)
        args->input.path = args->operand;
    if (!args->sources && (args->finding.prefix || args->finding.prefix_strip))
        return error_set(error, "--prefix and --prefix-strip are for --sources");
    args->input.pipeline.symbols.keeps_files = true;

    const char *path = args->input.path;

    path = path && strcmp(path, "-") != 0 ? path : "perf.data";
    if (!args->output)
        args->output = args->default_output = memory_printf("%s.tar.gz", path);
    if (fnmatch("*.@(bz2|xz|zst|zip)", args->output, FNM_EXTMATCH) == 0)
        return error_set(error, "%s: an archive is a tar.gz; name it so", args->output);
    if (writes_to_stdout(args) && isatty(STDOUT_FILENO))
        return error_set(error, "an archive is binary, and standard output is a terminal");
    return export_spares_input(args->output, path, error) &&
           (!args->sources || resolver_require_source("--sources", error));
}

static int run(char **argv)
{
    struct archive_args args = {0};
    const struct input_command command = {
        .command = &archive_command,
        .specs = specs,
        .args = &args,
        .input = &args.input,
        .takes_filters = true,
        .check = check,
        .work = archive,
        .operand = &args.operand,
    };
    int status = input_command_run(&command, argv);

    free(args.default_output);
    return status;
}

const struct subcommand archive_command = {
    .name = "archive",
    .usage = "[-o FILE.tar.gz] [options] [RECORDING]",
    .summary = "Pack a recording with the files that it takes to read it elsewhere.",
    .max_operands = 1,
    .run = run,
};
