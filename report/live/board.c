#include "report/live/board.h"

double board_percent(const struct board *board, uint32_t entry, enum board_sort column)
{
    const struct snapshot *snapshot = &board->snapshot;
    const struct snapshot_event *event = &snapshot->events.at[board->event];
    const struct graph_entry *sums = &snapshot->graph.entries.at[entry];
    if (column == BOARD_NOW) {
        uint64_t recent = snapshot->recent[entry * snapshot->events.len + board->event];
        return amount_percent((struct amount){0, recent}, (struct amount){0, event->recent});
    }
    return amount_percent((column == BOARD_TOTAL ? sums->total : sums->self)[board->event],
                          event->total);
}

bool board_has_stacks(const struct board *board)
{
    return board->snapshot.events.len && board->snapshot.events.at[board->event].stacks;
}

static int compare_by(const struct board *board, uint32_t a, uint32_t b, enum board_sort column)
{
    const struct snapshot_entry *entries = board->snapshot.entries.at;
    if (column == BOARD_IMAGE)
        return strcmp(entries[a].place, entries[b].place);
    if (column == BOARD_SYMBOL)
        return strcmp(entries[a].name, entries[b].name);
    return COMPARE(board_percent(board, b, column), board_percent(board, a, column));
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct board *board = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const enum board_sort columns[] = {board->sort, BOARD_SELF, BOARD_TOTAL, BOARD_SYMBOL};
    int order = 0;
    for (size_t i = 0; !order && i < COUNT_OF(columns); i++)
        order = compare_by(board, a, b, columns[i]);
    return board->reversed ? -order : order;
}

static bool is_shown(const struct board *board, uint32_t entry)
{
    const struct snapshot_entry *text = &board->snapshot.entries.at[entry];
    return board->snapshot.graph.entries.at[entry].total[board->event].samples &&
           (strcasestr(text->name, board->filter) || strcasestr(text->place, board->filter));
}

void board_arrange(struct board *board)
{
    const struct snapshot *snapshot = &board->snapshot;
    if (board->event >= snapshot->events.len)
        board->event = 0;
    board->rows.len = 0;
    vec_reserve(&board->rows, snapshot->entries.len);
    for (uint32_t entry = 0; entry < snapshot->entries.len; entry++) {
        if (is_shown(board, entry))
            vec_push(&board->rows, entry);
    }
    qsort_r(board->rows.at, board->rows.len, sizeof *board->rows.at, compare_rows, board);

    board->selected = 0;
    for (size_t row = 0; board->pinned && row < board->rows.len; row++) {
        if (snapshot->entries.at[board->rows.at[row]].key == board->pinned_key)
            board->selected = row;
    }
}

void board_move(struct board *board, long rows)
{
    if (!board->rows.len)
        return;
    long last = (long)board->rows.len - 1, row = (long)board->selected + rows;
    board->selected = (size_t)(row < 0 ? 0 : row > last ? last : row);
    board->pinned = true;
    board->pinned_key = board->snapshot.entries.at[board->rows.at[board->selected]].key;
}

void board_fit(struct board *board, size_t height)
{
    board->height = height;
    if (board->top + height > board->rows.len)
        board->top = board->rows.len > height ? board->rows.len - height : 0;
    if (board->top + height <= board->selected)
        board->top = board->selected + 1 - height;
    if (board->top > board->selected)
        board->top = board->selected;
}

void board_free(struct board *board)
{
    snapshot_free(&board->snapshot);
    vec_free(&board->rows);
}
