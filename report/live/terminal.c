#include "report/live/screen.h"

#include <curses.h>
#include <locale.h>

bool terminal_open(struct terminal *terminal, bool colour, struct error *error)
{
    terminal->tty = fopen("/dev/tty", "r+e");
    if (!terminal->tty)
        return error_errno(error, "--live needs a terminal (without one, use oprep -l): /dev/tty");
    setlocale(LC_CTYPE, "");
    terminal->screen = newterm(NULL, terminal->tty, terminal->tty);
    if (!terminal->screen || !tigetstr("cup")) {
        terminal_close(terminal);
        return error_set(error, 0,
                         "--live cannot draw on this type of terminal: set TERM, to xterm say");
    }
    cbreak();
    noecho();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(50);
    curs_set(0);
    if (colour && has_colors() && start_color() == OK && use_default_colors() == OK) {
        init_pair(PAIR_WARNING, COLOR_YELLOW, -1);
        init_pair(PAIR_HOT, COLOR_RED, -1);
    }
    return true;
}

void terminal_close(struct terminal *terminal)
{
    if (terminal->screen) {
        endwin();
        delscreen(terminal->screen);
    }
    fclose(terminal->tty);
}
