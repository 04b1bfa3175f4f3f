#include "host/view/tui/terminal.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>
#include <wchar.h>

#include "host/base/file.h"
#include "host/base/memory.h"
#include "host/view/common/shares.h"

/* Included last, because it defines common words as macros. */
#include <term.h>
#undef columns

enum { ESCAPE_DELAY_MS = 25, HELD_TEXT_MAX = 1 << 16 };

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

static struct {
    SCREEN *screen;
    FILE *keyboard;
    int real_stderr, held; /* -1 unless standard error is held back. */
    attr_t styles[STYLES];
    bool utf8;
    struct sigaction ending[COUNT_OF(ending_signals)], fatal[COUNT_OF(fatal_signals)];
} terminal;

static volatile sig_atomic_t ending, got_sighup;

bool terminal_available(void)
{
    int keyboard = open("/dev/tty", O_RDONLY | O_CLOEXEC);
    bool has_keyboard = keyboard >= 0 || isatty(STDIN_FILENO);
    int failure;

    if (keyboard >= 0)
        close(keyboard);
    if (!has_keyboard || !isatty(STDOUT_FILENO) || setupterm(NULL, STDOUT_FILENO, &failure) != OK)
        return false;

    bool can_draw = cursor_address != NULL;

    del_curterm(cur_term);
    return can_draw;
}

static void note_ending(int number)
{
    ending = true;
    got_sighup |= number == SIGHUP;
}

/* endwin() isn't async-signal-safe, but the process is dying anyway, and this restores the
 * terminal. */
static void restore_and_die(int number)
{
    endwin(); /* NOLINT(bugprone-signal-handler) */
    raise(number);
}

static void catch_signals(void)
{
    struct sigaction end = {.sa_handler = note_ending};
    struct sigaction die = {.sa_handler = restore_and_die, .sa_flags = SA_RESETHAND};

    ending = 0;
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
        sigaction(ending_signals[i], &end, &terminal.ending[i]);
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &die, &terminal.fatal[i]);
}

/* After a hang-up, a SIGHUP from the kernel or the shell may be yet to come. It mustn't end `top`
 * before that has saved its recording. */
static void release_signals(void)
{
    static const struct sigaction ignore = {.sa_handler = SIG_IGN};
    bool has_hung_up = got_sighup || !isatty(terminal_fd());

    for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
        sigaction(ending_signals[i],
                  ending_signals[i] == SIGHUP && has_hung_up ? &ignore : &terminal.ending[i], NULL);
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &terminal.fatal[i], NULL);
}

static void choose_styles(void)
{
    static const struct {
        attr_t without_colour, with_colour;
        short colour;
    } looks[STYLES] = {
        [STYLE_PLAIN] = {A_NORMAL, A_NORMAL, -1},
        [STYLE_BAR] = {A_REVERSE, A_REVERSE, -1},
        [STYLE_HEADING] = {A_BOLD, A_BOLD, -1},
        [STYLE_SELECTED] = {A_REVERSE, A_REVERSE, COLOR_CYAN},
        [STYLE_HOT] = {A_BOLD, A_BOLD, COLOR_RED},
        [STYLE_WARM] = {A_NORMAL, A_NORMAL, COLOR_GREEN},
        [STYLE_SOURCE] = {A_DIM, A_NORMAL, COLOR_CYAN},
        [STYLE_MARK] = {A_NORMAL, A_NORMAL, COLOR_MAGENTA},
        [STYLE_NOTICE] = {A_BOLD, A_BOLD, COLOR_YELLOW},
    };
    const char *no_colour = getenv("NO_COLOR");
    bool colours = !(no_colour && *no_colour) && has_colors() && start_color() == OK &&
                   use_default_colors() == OK;

    for (short i = 0; i < (short)STYLES; i++) {
        terminal.styles[i] = colours ? looks[i].with_colour : looks[i].without_colour;
        if (colours && looks[i].colour >= 0 && init_pair(i, looks[i].colour, -1) == OK)
            terminal.styles[i] |= COLOR_PAIR(i);
    }
}

static void hold_stderr(void)
{
    terminal.held = isatty(STDERR_FILENO) ? memfd_create("stderr", MFD_CLOEXEC) : -1;
    terminal.real_stderr = terminal.held < 0 ? -1 : fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    if (terminal.real_stderr >= 0 && fcntl(terminal.held, F_SETFL, O_APPEND) == 0)
        dup2(terminal.held, STDERR_FILENO);
}

void terminal_held_text(struct buffer *out, size_t most)
{
    off_t size = terminal.held < 0 ? 0 : lseek(terminal.held, 0, SEEK_END);
    size_t wanted = size < 0 ? 0 : (size_t)size < most ? (size_t)size : most;
    ssize_t got = pread(terminal.held, buffer_extend(out, wanted), wanted, size - (off_t)wanted);

    out->count -= wanted - (got > 0 ? (size_t)got : 0);
}

/* Bounds the held text, since a workload may print for hours. */
static void trim_held_text(void)
{
    struct buffer last = {0};

    if (terminal.held < 0 || lseek(terminal.held, 0, SEEK_END) < 2 * HELD_TEXT_MAX)
        return;
    terminal_held_text(&last, HELD_TEXT_MAX);
    if (ftruncate(terminal.held, 0) == 0)
        file_write(terminal.held, last.items, last.count);
    vec_deinit(&last);
}

static void release_stderr(void)
{
    struct buffer held = {0};

    if (terminal.real_stderr < 0)
        return;
    dup2(terminal.real_stderr, STDERR_FILENO);
    terminal_held_text(&held, HELD_TEXT_MAX);
    file_write(STDERR_FILENO, held.items, held.count);
    vec_deinit(&held);
    close(terminal.real_stderr);
    close(terminal.held);
}

bool terminal_open(struct error *error)
{
    setlocale(LC_CTYPE, "");
    terminal.utf8 = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    terminal.keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
    if (!terminal.keyboard)
        return error_set(error, "/dev/tty: %m; use --stdio");
    catch_signals();
    if (!(terminal.screen = newterm(NULL, stdout, terminal.keyboard))) {
        release_signals();
        return error_set(error, "can't draw on this terminal; check TERM, or use --stdio");
    }
    atexit(terminal_close);
    hold_stderr();
    cbreak();
    noecho();
    nonl();
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    choose_styles();
    return true;
}

void terminal_close(void)
{
    if (!terminal.screen)
        return;
    endwin();
    delscreen(terminal.screen);
    terminal.screen = NULL;
    /* ncurses leaves its handlers behind, and they would draw on a screen that is gone. */
    signal(SIGTSTP, SIG_DFL);
    signal(SIGWINCH, SIG_DFL);
    release_signals();
    release_stderr();
    if (terminal.keyboard != stdin)
        fclose(terminal.keyboard);
}

bool terminal_got_sighup(void)
{
    return got_sighup;
}

int terminal_fd(void)
{
    return fileno(terminal.keyboard);
}

int terminal_key(int timeout_ms)
{
    struct pollfd keyboard = {terminal_fd(), POLLIN, 0};
    int key = getch();

    trim_held_text();
    if (key == ERR && !ending) {
        poll(&keyboard, 1, timeout_ms);
        key = getch();
    }
    if (ending || (keyboard.revents & (POLLHUP | POLLERR | POLLNVAL)))
        return KEY_QUIT;
    if (key == '\r' || key == KEY_ENTER)
        return '\n';
    if (key == '\b' || key == 0x7f)
        return KEY_BACKSPACE;
    return key == ERR ? KEY_NONE : key;
}

int terminal_rows(void)
{
    return LINES;
}

int terminal_columns(void)
{
    return COLS;
}

void terminal_erase(void)
{
    erase();
}

void terminal_show(void)
{
    refresh();
}

void terminal_repaint(void)
{
    clearok(curscr, TRUE);
}

void terminal_frame(int top, int left, int rows, int columns)
{
    WINDOW *window = derwin(stdscr, rows, columns, top, left);

    if (!window)
        return;
    werase(window);
    box(window, 0, 0);
    delwin(window);
}

const char *terminal_glyph(enum glyph glyph)
{
    static const char *const glyphs[GLYPHS][2] = {
        [GLYPH_MORE] = {"~", "…"},          [GLYPH_LEFT] = {"<", "←"},
        [GLYPH_RIGHT] = {">", "→"},         [GLYPH_UP] = {"^", "↑"},
        [GLYPH_DOWN] = {"v", "↓"},          [GLYPH_TARGET] = {">", "▸"},
        [GLYPH_BAR] = {"|", "│"},           [GLYPH_TOP_CORNER] = {"+", "┌"},
        [GLYPH_BOTTOM_CORNER] = {"+", "└"},
    };

    return glyphs[glyph][terminal.utf8];
}

enum style terminal_heat(double percent)
{
    return percent >= SHARE_HOT ? STYLE_HOT : percent > SHARE_WARM ? STYLE_WARM : STYLE_PLAIN;
}

/* Steps over one character, and returns its width. */
static int next_character(const char **text, wchar_t *character)
{
    size_t length = mbrtowc(character, *text, strnlen(*text, MB_CUR_MAX), &(mbstate_t){0});
    bool valid = length <= MB_CUR_MAX;
    int width = valid ? wcwidth(*character) : -1;

    *text += valid ? length : 1;
    if (width < 0)
        *character = L'?';
    return width < 0 ? 1 : width;
}

int terminal_width(const char *text)
{
    wchar_t character;
    int width = 0;

    while (*text)
        width += next_character(&text, &character);
    return width;
}

const char *terminal_skip(const char *text, int columns)
{
    wchar_t character;

    for (const char *next = text; *next && (columns -= next_character(&next, &character)) >= 0;)
        text = next;
    return text;
}

struct pen pen_at(int row)
{
    return (struct pen){.row = row, .end = COLS};
}

static void put_text(struct pen *pen, const char *text, const char *end)
{
    for (wchar_t character; text < end;) {
        int width = next_character(&text, &character);

        mvaddnwstr(pen->row, pen->column, &character, 1);
        pen->column += width;
    }
}

void pen_write(struct pen *pen, enum style style, const char *text)
{
    int room = pen->end - pen->column;
    const char *more = terminal_glyph(GLYPH_MORE);
    const char *end = terminal_skip(text, room);

    if (room <= 0)
        return;
    attrset(terminal.styles[pen->selected ? STYLE_SELECTED : style]);
    put_text(pen, text, *end ? terminal_skip(text, room - 1) : end);
    if (*end)
        put_text(pen, more, strchr(more, '\0'));
    attrset(A_NORMAL);
}

void pen_printf(struct pen *pen, enum style style, const char *format, ...)
{
    char text[2048];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    pen_write(pen, style, text);
}

void pen_field(struct pen *pen, enum style style, const char *text, int width)
{
    struct pen field = *pen;

    if (width < pen->end - pen->column)
        field.end = pen->column + width;
    pen_write(&field, style, text);
    pen_fill(&field, style);
    pen->column = field.column;
}

void pen_fill(struct pen *pen, enum style style)
{
    if (pen->column >= pen->end)
        return;
    mvhline(pen->row, pen->column, ' ' | terminal.styles[pen->selected ? STYLE_SELECTED : style],
            pen->end - pen->column);
    pen->column = pen->end;
}
