#include "host/link/launch/loader.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "host/base/memory.h"
#include "host/base/text.h"
#include "host/link/console_text.h"

/* libiberty has it, but installs no header for it. */
void *md5_buffer(const char *bytes, size_t size, void *digest);

enum {
    SUM_DIGITS = 8,
    PIECE_MIN = 32,
    PIECE_MAX_ON_CONSOLE = 3840, /* With its command, it fits a terminal's line of 4095. */
    PIECE_MAX_ON_PIPE = 32768,
    SHORT_COMMAND = 160, /* Gets through a noisy line without being cut into pieces. */
    PROBE_MS = 1000,
    SLOW_MS = 1000,
    SILENCE_MS = 30000,
    QUIT_MS = 3000,
    /* A command that runs several programs may take this many times as long as any before it. */
    SLOWEST_FACTOR = 10,
    FAILURES_MAX = 60,
    SUCCESSES_MIN = 8,
    PROBE_NUMBERS = 1000,
};

/* A line is "#SUM COMMAND". A refusal names the line's first word, and a line with no more than
 * that is refused without starting md5sum. The quotes keep the console's echo from looking like an
 * answer.
 */
const char loader_command[] =
    "sh -c 'while read -r _s _c;do case ${#_s}${_c:+$(printf %s \"$_c\"|md5sum)} in "
    "9\"${_s#?}\"?*)eval \"$_c\";;*)printf \"@phost\"\"? Ctrl-D quits %.9s\\n\" \"$_s\";esac;done'";

#define REFUSAL_LEAD LOADER_REFUSAL " Ctrl-D quits "
#define PROBE_LEAD "#probe"

/* The first command, which defines _answer. An answer has its line's checksum, and the value twice
 * so that damage shows. Signals are ignored, since one flipped bit can turn a byte into Ctrl-C. */
static const char answer_function[] =
    "trap '' INT QUIT TSTP;_answer(){ printf '@%s %s %s\\n' \"phost$_s\" \"$1\" \"$1\";};_answer";

__asm__(".pushsection .rodata\n"
        "board_side: .incbin \"host/link/launch/board_side.sh\"\n"
        ".byte 0\n"
        ".popsection");
extern const char board_side[] __attribute__((visibility("hidden")));

/* How bytes become a command that appends them. */
struct encoding {
    const char *reset, *before, *after;
    /* Adds about `room` characters at most, and returns how many bytes they stand for. */
    size_t (*encode)(struct buffer *out, const uint8_t *bytes, size_t size, size_t room);
    bool progress;
};

void loader_md5(char text[MD5_TEXT_SIZE], const void *bytes, size_t size)
{
    _Alignas(uint32_t) uint8_t digest[16];

    md5_buffer(bytes, size, digest);
    for (size_t i = 0; i < sizeof digest; i++)
        sprintf(text + 2 * i, "%02x", digest[i]);
}

char *loader_value_in(char *line, const char *tag)
{
    char *value = strstr(line, tag);

    if (!value)
        return NULL;
    value += strlen(tag);

    size_t length = strlen(value), half = length / 2;

    if (length % 2 == 0 || memcmp(value, value + half + 1, half) != 0)
        return NULL;
    value[half] = '\0';
    return value;
}

const char *loader_find_own_text(const struct loader *loader, const char *line)
{
    for (const char *at = line; (at = strpbrk(at, "@#")); at++)
        if (strncmp(at, LOADER_MARK, strlen(LOADER_MARK)) == 0 ||
            strncmp(at, PROBE_LEAD, strlen(PROBE_LEAD)) == 0 ||
            strncmp(at + 1, loader->last_sum, SUM_DIGITS) == 0)
            return at;
    return NULL;
}

static void adapt(struct loader *loader, bool success)
{
    size_t most = loader->wire->baud ? PIECE_MAX_ON_CONSOLE : PIECE_MAX_ON_PIPE;

    loader->successes += success;
    loader->failures = success ? 0 : loader->failures + 1;
    loader->saw_damage |= !success;
    if (success)
        loader->piece_size = MIN(most, loader->piece_size * (loader->saw_damage ? 5 : 8) / 4);
    else
        loader->piece_size = MAX(PIECE_MIN, loader->piece_size * 2 / 3);
    if (success && loader->trying_faster)
        loader->successes_wanted = SUCCESSES_MIN;
    if (!success && loader->failures % 4 == 0) {
        wire_slow_down(loader->wire);
        loader->successes_wanted *= loader->trying_faster ? 4 : 1;
        loader->successes = 0;
    }
    loader->trying_faster &= !success && loader->failures < 4;
}

/* Bit errors and UART overruns both damage lines, but only overruns are cured by typing slower. So
 * after enough successes, try a faster pace again: if it overruns, every line fails and adapt()
 * slows down. */
static void try_faster(struct loader *loader)
{
    if (loader->successes < loader->successes_wanted || !loader->wire->pace)
        return;
    wire_speed_up(loader->wire);
    loader->successes = 0;
    loader->trying_faster = true;
}

static bool check_progress(const struct loader *loader, struct error *error)
{
    const struct wire *wire = loader->wire;

    if (strstr(wire->last_line, "md5sum") && strstr(wire->last_line, "not found"))
        return error_set(error,
                         "%s: the board has no md5sum to verify the agent with; enable it "
                         "in busybox, or run ptarget by hand",
                         wire->name);
    if (loader->failures >= FAILURES_MAX)
        return error_set(error,
                         "%s: no line reaches the board undamaged; check the wiring, or try "
                         "a lower baud rate",
                         wire->name);
    return wire_check(wire, error);
}

static bool check_silence(const struct loader *loader, int64_t sent, struct error *error)
{
    const struct wire *wire = loader->wire;

    if (wire->baud && wire_now() > sent + loader->timeout_ms)
        return error_set(error,
                         "%s: the board's shell gave no answer for %d seconds, and the last line "
                         "was '%s'; check that the board is up, and lighten its load",
                         wire->name, loader->timeout_ms / 1000, wire->last_line);
    return true;
}

/* On a loaded board, the waits follow the time that its shell takes. */
static void note_round_trip(struct loader *loader, int took_ms)
{
    if (took_ms >= SLOW_MS && loader->round_trip_ms >= SLOW_MS && !loader->warned_slow) {
        notice("%s: the board's shell takes %.1f s over each line, so the start will take a while",
               loader->wire->name, took_ms / 1000.0);
        loader->warned_slow = true;
    }
    loader->round_trip_ms = took_ms;
    loader->timeout_ms = MAX(loader->timeout_ms, SLOWEST_FACTOR * took_ms);
}

/* The shell takes its lines in order. So if it refuses a probe while the line before that is still
 * unanswered, that line or its answer was lost; mere silence shows only that the board is busy. A
 * probe also ends a line whose end was lost, and has an XON for output that a bad byte stopped. */
static int64_t send_probe(struct loader *loader)
{
    char line[16];

    loader->probes = (loader->probes + 1) % PROBE_NUMBERS;
    snprintf(line, sizeof line, PROBE_LEAD "%03u\021\r", loader->probes);
    return wire_write(loader->wire, line) + MAX(PROBE_MS, 2 * loader->round_trip_ms);
}

/* Whether `word` is one of the last `count` probes. */
static bool is_recent_probe(const struct loader *loader, const char *word, unsigned count)
{
    unsigned number;

    return sscanf(word, PROBE_LEAD "%3u", &number) == 1 && strlen(word) == strlen(PROBE_LEAD) + 3 &&
           (loader->probes + PROBE_NUMBERS - number) % PROBE_NUMBERS < count;
}

/* False if the wait failed. `*value` stays NULL if the line with this sum was damaged or lost. */
static bool await_answer(struct loader *loader, const char *sum, int64_t sent, const char **value,
                         struct error *error)
{
    struct wire *wire = loader->wire;
    int64_t probe_at = wire->baud ? sent + MAX(PROBE_MS, 2 * loader->round_trip_ms) : INT64_MAX;
    unsigned probes = 0;
    char tag[32];

    snprintf(tag, sizeof tag, LOADER_ANSWER "%.*s ", SUM_DIGITS, sum);
    *value = NULL;
    for (bool is_whole = true; check_progress(loader, error);) {
        if (is_whole)
            loader->answer.count = 0;
        is_whole = wire_read_line(wire, &loader->answer, probe_at);
        if (loader->starts_agent &&
            console_text_has_packet(loader->answer.items, loader->answer.count)) {
            *value = "";
            return true;
        }
        if (!is_whole) {
            if (!check_silence(loader, sent, error))
                return false;
            probe_at = send_probe(loader);
            probes++;
            continue;
        }
        if ((*value = loader_value_in(loader->answer.items, tag)))
            return true;

        const char *word = strstr(loader->answer.items, REFUSAL_LEAD);

        if (!word)
            continue;
        word += strlen(REFUSAL_LEAD);
        if (memmem(word, strlen(word), sum, SUM_DIGITS) || is_recent_probe(loader, word, probes))
            return true;
        /* The refusal is of our line with a damaged checksum, or of an earlier line. Probe now to
         * find out which. */
        if (wire->baud && !probes && !strstr(word, PROBE_LEAD))
            probe_at = 0;
    }
    return false;
}

/* Sends the command once. `*value` is NULL if it arrived damaged. */
static bool try_once(struct loader *loader, const char *command, const char **value,
                     struct error *error)
{
    struct wire *wire = loader->wire;
    char *sum = loader->last_sum;

    try_faster(loader);
    loader_md5(sum, command, strlen(command));

    char *line = memory_printf("#%.*s %s%c", SUM_DIGITS, sum, command, wire->baud ? '\r' : '\n');
    int64_t sent = wire_write(wire, line);

    free(line);
    if (!await_answer(loader, sum, sent, value, error))
        return false;
    if (*value && wire->baud)
        note_round_trip(loader, (int)(wire_now() - sent));
    adapt(loader, *value);
    return true;
}

const char *loader_ask(struct loader *loader, const char *command, struct error *error)
{
    const char *value = NULL;

    while (!value)
        if (!try_once(loader, command, &value, error))
            return NULL;
    return value;
}

/* As a format for printf, within single quotes. */
static size_t encode_octal(struct buffer *out, const uint8_t *bytes, size_t size, size_t room)
{
    size_t end = out->count + room, i;

    for (i = 0; i < size && out->count < end; i++) {
        if (isprint(bytes[i]) && isascii(bytes[i]) && !strchr("'\\%@-", bytes[i]))
            vec_push(out, (char)bytes[i]);
        else
            buffer_printf(out, "\\%03o", bytes[i]);
    }
    return i;
}

static size_t encode_base64(struct buffer *out, const uint8_t *bytes, size_t size, size_t room)
{
    size = MIN(size, room / 4 * 3);
    text_add_base64(out, bytes, size);
    return size;
}

/* The board counts what it has in $_n, and takes a piece only if it starts there. The first
 * piece starts the count. */
static bool send_pieces(struct loader *loader, const void *bytes, size_t size,
                        const struct encoding *encoding, struct error *error)
{
    bool progress = encoding->progress && isatty(STDERR_FILENO);
    bool ok = true;
    struct buffer command = {0};

    for (size_t done = 0; ok && done < size;) {
        const char *value;

        command.count = 0;
        if (done)
            buffer_printf(&command, "[ $_n = %zu ]&&%s'", done, encoding->before);
        else
            buffer_printf(&command, "_n=0;%s&&%s'", encoding->reset, encoding->before);

        size_t piece = encoding->encode(&command, (const uint8_t *)bytes + done, size - done,
                                        loader->piece_size);

        buffer_printf(&command, "'%s&&_n=%zu;_answer $_n", encoding->after, done + piece);
        ok = try_once(loader, buffer_text(&command), &value, error);
        if (!ok || !value)
            continue;
        if (strtoul(value, NULL, 10) <= done)
            ok = error_set(error,
                           "%s: the board could not store the agent; make room there, or "
                           "name another folder with --remote-dir",
                           loader->wire->name);
        done = strtoul(value, NULL, 10);
        if (progress)
            fprintf(stderr, "%3zu %%\r", MIN(done, size) * 100 / size);
    }
    if (progress)
        fputs("     \r", stderr);
    vec_deinit(&command);
    return ok;
}

bool loader_send_file(struct loader *loader, const struct buffer *bytes, bool base64,
                      struct error *error)
{
    static const struct encoding encodings[] = {
        {"true>\"$_part\"", "printf ", ">>\"$_part\"", encode_octal, true},
        {"true>\"$_part\"", "echo ", "|base64 -d>>\"$_part\"", encode_base64, true},
    };

    return send_pieces(loader, bytes->items, bytes->count, &encodings[base64], error);
}

/* Whether a terminal passes the command unchanged, and its echo can't be mistaken for an answer. */
static bool is_plain(const char *command)
{
    for (; *command; command++)
        if (!isascii(*command) || !isprint(*command) || *command == '@')
            return false;
    return true;
}

const char *loader_run(struct loader *loader, const char *command, struct error *error)
{
    static const struct encoding into_variable = {"_t=", "_t=$_t", "", encode_octal, false};

    if (is_plain(command) && strlen(command) <= MIN(loader->piece_size, SHORT_COMMAND))
        return loader_ask(loader, command, error);
    if (!send_pieces(loader, command, strlen(command), &into_variable, error))
        return NULL;
    return loader_ask(loader, "eval \"$(printf \"$_t\")\"", error);
}

const char *loader_call(struct loader *loader, const char *function, char *const *words,
                        struct error *error)
{
    struct buffer command = {0};

    buffer_add_text(&command, function);
    for (; *words; words++) {
        vec_push(&command, ' ');
        text_add_shell_word(&command, *words);
    }

    const char *answer = loader_run(loader, buffer_text(&command), error);

    vec_deinit(&command);
    return answer;
}

bool loader_define(struct loader *loader, const char *script, struct error *error)
{
    struct buffer functions = {0};

    for (const char *line = script; *line;) {
        line += strspn(line, " \n");

        size_t length = strcspn(line, "\n");

        if (*line != '#')
            buffer_printf(&functions, "%.*s\n", (int)length, line);
        line += length;
    }
    buffer_add_text(&functions, "_answer");

    bool ok = loader_run(loader, buffer_text(&functions), error);

    vec_deinit(&functions);
    return ok;
}

bool loader_init(struct loader *loader, struct wire *wire, struct error *error)
{
    *loader = (struct loader){.wire = wire,
                              .timeout_ms = SILENCE_MS,
                              .successes_wanted = SUCCESSES_MIN,
                              .piece_size = wire->baud ? 256 : PIECE_MAX_ON_PIPE};
    return loader_ask(loader, answer_function, error) && loader_define(loader, board_side, error);
}

void loader_deinit(struct loader *loader)
{
    vec_deinit(&loader->answer);
}

void loader_quit(struct loader *loader)
{
    struct wire *wire = loader->wire;
    struct error ignored;

    if (!wire->baud && wire_interrupted)
        return;
    wire_interrupted = 0;
    loader->failures = 0;
    loader->timeout_ms = QUIT_MS + 3 * loader->round_trip_ms;
    loader_ask(loader, "[ \"$_job\" ]&&_end_job;[ \"$_part\" ]&&rm -f \"$_part\";_answer;exit",
               &ignored);
}
