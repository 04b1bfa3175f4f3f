/* The loader is a small shell loop on the board. It runs a line only if the line's checksum is
 * right, so a console that drops characters can't turn a command into another one. Every line is
 * a comment to any other shell that might get it, and does no harm if it arrives twice. */
#pragma once

#include "host/link/launch/wire.h"

/* What starts the loader, at a prompt or as a remote command. */
extern const char loader_command[];
/* What each of its lines begins with. */
#define LOADER_MARK "@phost"
/* Part of the loader's answer to a line that is damaged or empty. */
#define LOADER_REFUSAL "@phost?"
/* These lines come with the agent's output, and aren't for the user. */
#define LOADER_ANSWER "@phost#"
#define LOADER_EXIT "@phost!"

enum { MD5_TEXT_SIZE = 33 };

struct loader {
    struct wire *wire;
    struct buffer answer;
    size_t piece_size;  /* In characters. Follows the line's quality, as does the wire's pace. */
    bool saw_damage;    /* Until then, pieces grow quickly. */
    unsigned failures;  /* In a row. */
    unsigned successes; /* At this pace. */
    unsigned successes_wanted; /* Before a faster one is tried. */
    bool trying_faster;        /* No line has succeeded since the pace was raised. */
    int timeout_ms;            /* How long a console may stay silent. */
    int round_trip_ms;         /* Of the last line that a console answered. */
    bool warned_slow;
    bool starts_agent;            /* Then a packet counts as an empty answer. */
    unsigned probes;              /* The number of the last one. */
    char last_sum[MD5_TEXT_SIZE]; /* Of the last line that was sent. */
};

/* Sends the shell functions of board_side.sh to a running loader. */
bool loader_init(struct loader *loader, struct wire *wire, struct error *error);
void loader_deinit(struct loader *loader);

/* Runs a short command that calls _answer, and returns that answer until the next call. */
const char *loader_ask(struct loader *loader, const char *command, struct error *error);
/* The same for a command of any length and any bytes. */
const char *loader_run(struct loader *loader, const char *command, struct error *error);
/* Runs a shell function with these words, which end with NULL, and returns its answer. */
const char *loader_call(struct loader *loader, const char *function, char *const *words,
                        struct error *error);
/* Sends a script of shell functions, without its comments and indentation. */
bool loader_define(struct loader *loader, const char *script, struct error *error);
/* Appends to the file $_part, with progress on a terminal. Without base64 it takes longer. */
bool loader_send_file(struct loader *loader, const struct buffer *bytes, bool base64,
                      struct error *error);
/* Ends the loader, even after an interruption. */
void loader_quit(struct loader *loader);

/* The value in "TAGVALUE VALUE", if the line has that undamaged. It cuts the line short there. */
char *loader_value_in(char *line, const char *tag);
/* Where the loader's own text begins in a line from the board, or the echo of ours; or NULL. */
const char *loader_find_own_text(const struct loader *loader, const char *line);

/* As md5sum prints it. */
void loader_md5(char text[MD5_TEXT_SIZE], const void *bytes, size_t size);
