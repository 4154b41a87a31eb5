#include "report/live/screen.h"

#include <ctype.h>
#include <curses.h>

enum {
    ESCAPE = 27,
    DELETE = 127,
    CONTROL_L = 12,
    CONTROL_U = 21,
};

/* After these, the top of the list is what the user wants to see. */
static void rearrange(struct board *board)
{
    board->pinned = false;
    board_arrange(board);
}

static void type_filter(struct board *board, int key)
{
    size_t length = strlen(board->filter);
    if (key == ESCAPE || key == CONTROL_U) {
        length = 0;
    } else if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
        while (length && (board->filter[--length] & 0xc0) == 0x80) {
        }
    } else if (key >= ' ' && key <= 0xff && length + 1 < sizeof board->filter) {
        board->filter[length++] = (char)key;
    }
    board->filter[length] = 0;
    board->typing = key != ESCAPE && key != '\n' && key != KEY_ENTER;
    rearrange(board);
}

/* How far the key moves the cursor. */
static long key_rows(const struct board *board, int key)
{
    switch (key) {
    case KEY_UP:
        return -1;
    case KEY_DOWN:
        return 1;
    case KEY_PPAGE:
        return -(long)board->height;
    case KEY_NPAGE:
        return (long)board->height;
    case KEY_HOME:
        return -(long)board->rows.len;
    case KEY_END:
        return (long)board->rows.len;
    default:
        return 0;
    }
}

static void step_sort(struct board *board, int step)
{
    do {
        board->sort = (board->sort + BOARD_SORTS + step) % BOARD_SORTS;
    } while (board->sort == BOARD_TOTAL && !board_has_stacks(board));
    board->reversed = false;
    rearrange(board);
}

static void toggle_pane(struct board *board, enum board_pane pane)
{
    board->pane = board->pane == pane ? PANE_NONE : pane;
}

static void press(struct board *board, int key)
{
    switch (key < 0x80 ? tolower(key) : key) {
    case 'j':
    case 'k':
        board_move(board, tolower(key) == 'j' ? 1 : -1);
        break;
    case 's':
    case KEY_RIGHT:
    case KEY_LEFT:
        step_sort(board, key == KEY_LEFT ? -1 : 1);
        break;
    case 'r':
        board->reversed = !board->reversed;
        rearrange(board);
        break;
    case 'e':
        board->event++;
        rearrange(board);
        break;
    case '/':
        board->typing = true;
        break;
    case 'c':
    case '\n':
    case KEY_ENTER:
        board_move(board, 0);
        toggle_pane(board, PANE_CALLERS);
        break;
    case 'w':
        toggle_pane(board, PANE_WARNINGS);
        break;
    case 'h':
    case '?':
        toggle_pane(board, PANE_HELP);
        break;
    case ESCAPE:
        if (board->pane == PANE_NONE)
            type_filter(board, ESCAPE);
        board->pane = PANE_NONE;
        break;
    case 'p':
    case ' ':
        board->paused = !board->paused;
        break;
    case 'z':
        board->forget = true;
        break;
    case 'q':
        board->quit = true;
        break;
    default:
        break;
    }
}

bool screen_read_keys(struct board *board)
{
    bool any = false;
    for (int key; !board->quit && (key = getch()) != ERR; any = true) {
        if (key == CONTROL_L || key == KEY_RESIZE)
            clearok(stdscr, true);
        else if (key_rows(board, key))
            board_move(board, key_rows(board, key));
        else if (board->typing)
            type_filter(board, key);
        else
            press(board, key);
    }
    return any;
}
