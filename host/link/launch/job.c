#include "host/link/launch/job.h"

#include <sys/param.h>
#include <unistd.h>

#include "host/base/memory.h"
#include "host/base/text.h"
#include "host/link/launch/upload.h"

enum {
    LINE_LIMIT = 16384,
    WINDOW = 4096, /* Lines. The board keeps no more. */
    ASK_AT_ONCE = 16,
    TICK_MS = 100,
    /* Asking takes the board a few programs, which the counts of `stat -a` include. So the desk
     * waits with it: briefly if it knows that a line is missing, and else for long. */
    GAP_MS = 1000,
    SILENCE_MS = 10000,
    FRUITLESS_MAX = 30,
};

__asm__(".pushsection .rodata\n"
        "job_side: .incbin \"host/link/launch/job_side.sh\"\n"
        ".byte 0\n"
        ".popsection");
extern const char job_side[] __attribute__((visibility("hidden")));

struct job {
    struct loader *loader;
    FILE *out;
    char name[16];      /* Tells its lines from those of an earlier job. */
    struct buffer line; /* As far as it has come. */
    /* Lines before `next` are written. Those from there to `end` are known to exist, and wait in
     * `early` if they have arrived. */
    uint64_t next, end;
    char *early[WINDOW];
    int64_t ask_at;
    unsigned fruitless; /* Requests for the line `next`. */
    int status;         /* -1 while it runs. */
    bool is_stopping;
};

/* Fields may be separated by tabs. */
static void write_line(FILE *out, char *text)
{
    for (char *field; (field = strsep(&text, "\t"));)
        fprintf(out, "%s%c", text_clean(field), text ? '\t' : '\n');
    fflush(out);
}

static void write_ready_lines(struct job *job)
{
    char *end_mark = memory_printf("%s status ", job->name), *text;

    while (job->status < 0 && (text = job->early[job->next % WINDOW])) {
        const char *mark = strstr(text, end_mark);

        if (mark)
            job->status = (int)(strtoul(mark + strlen(end_mark), NULL, 10) & 255);
        else
            write_line(job->out, text);
        free(text);
        job->early[job->next++ % WINDOW] = NULL;
        job->fruitless = 0;
        job->ask_at = wire_now() + (job->next < job->end ? GAP_MS : SILENCE_MS);
    }
    free(end_mark);
}

static void ask_soon(struct job *job)
{
    job->ask_at = MIN(job->ask_at, wire_now() + GAP_MS);
}

/* The value is "NUMBER TEXT". */
static void take_numbered(struct job *job, const char *value)
{
    char *text;
    uint64_t number = strtoull(value, &text, 10);

    if (*text != ' ' || number < job->next)
        return;
    job->end = MAX(job->end, number + 1);
    if (number - job->next < WINDOW && !job->early[number % WINDOW])
        job->early[number % WINDOW] = memory_strdup(text + 1);
    write_ready_lines(job);
    if (job->next < job->end)
        ask_soon(job);
}

/* The loader's lines, and the echo of ours, may begin in the middle of the workload's. */
static void take_line(struct job *job)
{
    char *tag = memory_printf("@phost=%s ", job->name), *line = buffer_text(&job->line);
    const char *ours = loader_find_own_text(job->loader, line);
    const char *value = loader_value_in(line, tag);
    size_t size = ours ? (size_t)(ours - line) : job->line.count;

    if (size || !ours) {
        receiver_show_text(line, size);
        receiver_show_text("\n", 1);
    }
    if (value)
        take_numbered(job, value);
    else if (strstr(line, tag))
        ask_soon(job);
    job->line.count = 0;
    free(tag);
}

static void take_bytes(void *context, const char *bytes, size_t size)
{
    struct job *job = context;

    for (const char *at = bytes; at < bytes + size; at++) {
        if (*at == '\n' || job->line.count == LINE_LIMIT)
            take_line(job);
        if (*at && *at != '\r' && *at != '\n')
            vec_push(&job->line, *at);
    }
}

/* Asks for the lines that are missing, and for those that would follow the last. */
static bool ask_again(struct job *job, struct error *error)
{
    struct buffer command = {0};
    uint64_t next = job->next;

    if (next < job->end && ++job->fruitless > FRUITLESS_MAX)
        return error_set(error,
                         "%s: a line of the output was lost, and the board can't send it again; "
                         "that takes grep, and a writable folder (--remote-dir)",
                         job->loader->wire->name);
    for (uint64_t number = next, count = 0; count < ASK_AT_ONCE && number < next + WINDOW; number++)
        if (!job->early[number % WINDOW])
            buffer_printf(&command, "%s%llu", count++ ? "|" : "_again '",
                          (unsigned long long)number);
    vec_push(&command, '\'');

    bool ok = loader_ask(job->loader, buffer_text(&command), error);

    vec_deinit(&command);
    job->ask_at = wire_now() + (job->next > next ? 0 : next < job->end ? TICK_MS : SILENCE_MS);
    return ok;
}

/* After a hang-up the agent leaves its command running, as it does for a recording. */
static bool stop(struct job *job, struct error *error)
{
    bool hung_up = wire_interrupted == SIGHUP;

    wire_interrupted = 0;
    job->is_stopping = true;
    ask_soon(job);
    return loader_ask(job->loader, hung_up ? "_signal HUP;_answer" : "_signal TERM;_answer", error);
}

static bool follow(struct job *job, struct error *error)
{
    struct wire *wire = job->loader->wire;
    bool ok = true;

    job->ask_at = wire_now() + SILENCE_MS;
    while (job->status < 0) {
        if (wire_interrupted && job->is_stopping)
            return error_set(error, "%s: stopped waiting for the board", wire->name);
        if (wire_interrupted)
            ok = stop(job, error);
        else if (!ok || !wire_check(wire, error))
            return false;
        else if (ferror(job->out))
            return error_set(error, "the output can't be written: %m");
        else if (wire->baud && wire_now() >= job->ask_at)
            ok = ask_again(job, error);
        else
            wire_feed_tap(wire, wire_now() + TICK_MS);
    }
    return true;
}

static bool open_log(struct loader *loader, const char *folder, struct error *error)
{
    struct buffer command = {0};

    buffer_add_text(&command, "_open_log ");
    upload_add_folders(&command, folder);

    bool ok = loader_run(loader, buffer_text(&command), error);

    vec_deinit(&command);
    return ok;
}

/* An interrupt may come before the answer to _start, which even the command's output can overtake.
 * If the board has the job, the interrupt is left for follow(). */
static bool has_started_anyway(struct job *job)
{
    int interrupt = wire_interrupted;
    struct error ignored;

    wire_interrupted = 0;

    const char *running = loader_ask(job->loader, "_answer \"$_job\"", &ignored);

    wire_interrupted = interrupt;
    return running && strcmp(running, job->name) == 0;
}

static bool start(struct job *job, char *const *arguments, struct error *error)
{
    struct wire *wire = job->loader->wire;
    char *name = memory_printf("_start %s", job->name);

    wire->tap = take_bytes;
    wire->tap_context = job;

    bool ok = loader_call(job->loader, name, arguments, error);

    free(name);
    return ok || (wire_interrupted && has_started_anyway(job));
}

bool job_run(struct loader *loader, const struct launch_options *options, char *const *arguments,
             FILE *out, int *status, struct error *error)
{
    struct job *job = memory_alloc(1, sizeof *job);

    job->loader = loader;
    job->out = out;
    job->status = -1;
    snprintf(job->name, sizeof job->name, "j%04x", (unsigned)(getpid() ^ wire_now()) & 0xffff);

    bool ok = loader_define(loader, job_side, error) &&
              (!loader->wire->baud || open_log(loader, options->remote_dir, error)) &&
              start(job, arguments, error) && follow(job, error);

    loader->wire->tap = NULL;
    *status = job->status;
    for (size_t i = 0; i < WINDOW; i++)
        free(job->early[i]);
    vec_deinit(&job->line);
    free(job);
    return ok;
}
