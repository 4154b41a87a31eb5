/* The state of the live screen: a snapshot, and how the user has chosen to see it. */
#pragma once

#include "report/live/snapshot.h"

enum board_sort {
    BOARD_SELF,
    BOARD_NOW,
    BOARD_TOTAL,
    BOARD_IMAGE,
    BOARD_SYMBOL,
    BOARD_SORTS
};

/* What is shown below the rows. */
enum board_pane {
    PANE_NONE,
    PANE_CALLERS,
    PANE_WARNINGS,
    PANE_HELP,
};

struct board {
    struct snapshot snapshot;
    VEC(uint32_t) rows; /* the entries that pass the filter, sorted */
    size_t event;
    enum board_sort sort;
    bool reversed;
    char filter[256];
    enum board_pane pane;

    size_t selected, top, height; /* in rows: the cursor, the first on screen, how many fit */
    bool pinned;                  /* the cursor follows `pinned_key` as rows change places */
    uint64_t pinned_key;

    bool typing, paused, ended;
    bool forget, quit; /* asked for, and still to be done */
};

/* Makes `rows` anew, after a change of snapshot, event, sort or filter. */
void board_arrange(struct board *board);
/* Moves the cursor, as far as there are rows, and pins it. */
void board_move(struct board *board, long rows);
/* Scrolls so that the cursor is among `height` rows. */
void board_fit(struct board *board, size_t height);
/* An entry's figure in the column of BOARD_SELF, BOARD_NOW or BOARD_TOTAL. */
double board_percent(const struct board *board, uint32_t entry, enum board_sort column);
bool board_has_stacks(const struct board *board);
void board_free(struct board *board);
