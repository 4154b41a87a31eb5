#include "report/tui/terminal.h"

#include "libsample/base/text.h"
#include "report/symbols/short_names.h"

#include <curses.h>
#include <limits.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <termios.h>
#include <wchar.h>

/* The signals that end a program and that somebody may send, or a fault raise. */
static const int fatal_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGILL,  SIGTRAP,   SIGABRT,
                                    SIGBUS,  SIGFPE,  SIGUSR1, SIGSEGV, SIGUSR2,   SIGALRM,
                                    SIGTERM, SIGXCPU, SIGSYS,  SIGPROF, SIGVTALRM, SIGPWR};

/* A process has one terminal, and a signal handler must find it. */
static struct {
    FILE *file;
    int fd;
    SCREEN *screen;
    struct termios modes;
    struct buffer reset; /* what undoes our settings, for where ncurses cannot be called */
    struct sigaction before[COUNT_OF(fatal_signals)];
    attr_t styles[STYLES];
} tty;

static void restore_now(void)
{
    tcsetattr(tty.fd, TCSANOW, &tty.modes);
    ssize_t written = write(tty.fd, tty.reset.at, tty.reset.len);
    (void)written;
}

static void release_signals(void)
{
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &tty.before[i], NULL);
}

/* A job that was stopped with Ctrl-Z has given the terminal back already. */
static void end_by_signal(int number)
{
    pid_t foreground = tcgetpgrp(tty.fd);
    if (foreground < 0 || foreground == getpgrp())
        restore_now();
    release_signals();
    raise(number);
}

static void catch_signals(void)
{
    struct sigaction action = {.sa_handler = end_by_signal};
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
        sigaction(fatal_signals[i], NULL, &tty.before[i]);
        if (tty.before[i].sa_handler != SIG_IGN)
            sigaction(fatal_signals[i], &action, NULL);
    }
}

/* A capability may ask for a delay, as in $<2>, which only ncurses knows to leave out. */
static void prepare_reset(void)
{
    static const char *const names[] = {"sgr0", "op", "rmkx", "cnorm", "rmcup"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *text = tigetstr(names[i]) ?: "";
        buffer_add(&tty.reset, text, strcspn(text, "$"));
    }
}

static void prepare_styles(bool colour)
{
    static const struct {
        attr_t plain;
        short text, background; /* both 0 if it has no colour */
    } styles[STYLES] = {
        [STYLE_BOLD] = {A_BOLD},
        [STYLE_DIM] = {A_DIM},
        [STYLE_REVERSE] = {A_REVERSE},
        [STYLE_WARNING] = {A_NORMAL, COLOR_YELLOW, -1},
        [STYLE_HOT] = {A_BOLD, COLOR_RED, -1},
        [STYLE_WARM] = {A_NORMAL, COLOR_GREEN, -1},
        [STYLE_MATCH] = {A_BOLD | A_UNDERLINE, COLOR_WHITE, COLOR_RED},
        [STYLE_USER] = {A_NORMAL, COLOR_BLACK, COLOR_YELLOW},
        [STYLE_INLINED] = {A_NORMAL, COLOR_BLACK, COLOR_MAGENTA},
        [STYLE_KERNEL] = {A_NORMAL, COLOR_BLACK, COLOR_CYAN},
        [STYLE_JIT] = {A_NORMAL, COLOR_BLACK, COLOR_GREEN},
        [STYLE_UNKNOWN] = {A_NORMAL, COLOR_BLACK, COLOR_WHITE},
    };
    colour = colour && has_colors() && start_color() == OK && use_default_colors() == OK;
    for (int i = 0; i < STYLES; i++) {
        tty.styles[i] = styles[i].plain;
        if (colour && styles[i].background &&
            init_pair(i, styles[i].text, styles[i].background) == OK)
            tty.styles[i] = COLOR_PAIR(i) | (styles[i].plain & A_BOLD);
    }
}

bool terminal_open(bool colour, struct error *error)
{
    tty.file = fopen("/dev/tty", "r+e");
    if (!tty.file || tcgetattr(tty.fd = fileno(tty.file), &tty.modes) < 0)
        return error_errno(error,
                           "the browser needs a terminal (without one, use oprep -l): /dev/tty");
    setlocale(LC_CTYPE, "");
    /* Otherwise exported LINES and COLUMNS would outlast a resize. */
    unsetenv("LINES");
    unsetenv("COLUMNS");
    catch_signals();
    tty.screen = newterm(NULL, tty.file, tty.file);
    if (!tty.screen || !tigetstr("cup")) {
        release_signals();
        return error_set(error, 0,
                         "the browser cannot draw on this type of terminal: set TERM, to xterm "
                         "say, or install the terminfo files if this system has none");
    }
    prepare_reset();
    before_out_of_memory = restore_now;
    cbreak();
    noecho();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(50);
    curs_set(0);
    prepare_styles(colour);
    return true;
}

void terminal_close(void)
{
    if (tty.screen) {
        endwin();
        before_out_of_memory = NULL;
        release_signals();
        delscreen(tty.screen);
    }
    if (tty.file)
        fclose(tty.file);
    buffer_free(&tty.reset);
    memset(&tty, 0, sizeof tty);
}

int terminal_width(void)
{
    return COLS;
}

int terminal_height(void)
{
    return LINES;
}

bool terminal_wait(int fd, int timeout_ms)
{
    struct pollfd sources[] = {{tty.fd, POLLIN}, {fd, POLLIN}};
    poll(sources, COUNT_OF(sources), timeout_ms);
    return !(sources[0].revents & (POLLHUP | POLLERR));
}

int terminal_key(void)
{
    static const int keys[][2] = {
        {ERR, PRESSED_NOTHING},
        {KEY_ENTER, PRESSED_ENTER},
        {KEY_BACKSPACE, PRESSED_BACKSPACE},
        {'\b', PRESSED_BACKSPACE},
        {KEY_UP, PRESSED_UP},
        {KEY_DOWN, PRESSED_DOWN},
        {KEY_LEFT, PRESSED_LEFT},
        {KEY_RIGHT, PRESSED_RIGHT},
        {KEY_PPAGE, PRESSED_PAGE_UP},
        {KEY_NPAGE, PRESSED_PAGE_DOWN},
        {KEY_HOME, PRESSED_HOME},
        {KEY_END, PRESSED_END},
    };
    int key = getch();
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (key == keys[i][0])
            return keys[i][1];
    if (key == KEY_RESIZE || key == ('L' & 0x1f))
        clearok(stdscr, true);
    return key > UINT8_MAX ? PRESSED_OTHER : key;
}

void terminal_erase(void)
{
    erase();
}

void terminal_flush(bool repaint)
{
    if (repaint)
        redrawwin(stdscr);
    refresh();
}

/* Goes through as much as fits in `room` columns, and returns how many that took. Only with `draw`
 * is anything drawn. What the locale cannot show becomes "?". */
static int walk_text(const char *text, int room, bool draw)
{
    int used = 0;
    while (*text) {
        wchar_t letter;
        size_t size = mbrtowc(&letter, text, MB_CUR_MAX, &(mbstate_t){0});
        bool known = size <= MB_CUR_MAX && wcwidth(letter) >= 0;
        int columns = known ? wcwidth(letter) : 1;
        if (columns > room - used)
            break;
        if (draw)
            addnstr(known ? text : "?", known ? (int)size : 1);
        text += known ? size : 1;
        used += columns;
    }
    return used;
}

int terminal_columns(const char *text)
{
    AUTO_FREE char *shown = text_printable(text);
    return walk_text(shown, INT_MAX, false);
}

void pen_field(struct pen *pen, int width, const char *text)
{
    width = MIN(width, pen_room(pen));
    if (width <= 0 || move(pen->y, pen->x) == ERR)
        return;
    attrset(tty.styles[pen->style]);
    AUTO_FREE char *shown = text_printable(text);
    bool cut = width > 1 && walk_text(shown, width + 2, false) > width;
    int used = walk_text(shown, width - cut, true);
    if (cut)
        used += walk_text(MB_CUR_MAX > 1 ? "…" : "~", 1, true);
    for (; used < width; used++)
        addch(' ');
    pen->x += width;
}

void pen_print(struct pen *pen, const char *format, ...)
{
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    pen_field(pen, terminal_columns(text), text);
}

void pen_name(struct pen *pen, int width, const char *name)
{
    AUTO_FREE char *fitted =
        width > 0 && terminal_columns(name) > width ? name_fit(name, (size_t)width) : NULL;
    pen_field(pen, width, fitted ?: name);
}

struct pen pen_at_row(int y, enum style style)
{
    pen_field(&(struct pen){y, 0, style}, COLS, "");
    return (struct pen){y, 0, style};
}
