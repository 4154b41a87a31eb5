#include "report/tui/list.h"

void list_restore(struct list *list)
{
    list->cursor = 0;
    for (size_t row = 0; list->pinned && row < list->rows.len; row++) {
        if (list->rows.at[row].key == list->pinned_key) {
            list->cursor = row;
            return;
        }
    }
}

void list_go(struct list *list, size_t row)
{
    if (row >= list->rows.len)
        return;
    list->cursor = row;
    list->pinned = true;
    list->pinned_key = list->rows.at[row].key;
}

void list_go_to_key(struct list *list, uint64_t key)
{
    list->pinned = list->centre = true;
    list->pinned_key = key;
    list_restore(list);
}

long list_step(const struct list *list, int key)
{
    if (key == PRESSED_UP || key == PRESSED_DOWN)
        return key == PRESSED_UP ? -1 : 1;
    if (key == PRESSED_PAGE_UP || key == PRESSED_PAGE_DOWN)
        return key == PRESSED_PAGE_UP ? -(long)list->height : (long)list->height;
    return key == PRESSED_HOME ? -INT32_MAX : key == PRESSED_END ? INT32_MAX : 0;
}

bool list_press(struct list *list, int key)
{
    long step = list_step(list, key), row = (long)list->cursor + step;
    if (step)
        list_go(list, row < 0 ? 0 : MIN((size_t)row, list->rows.len - 1));
    return step;
}

uint32_t list_item(const struct list *list)
{
    return list->cursor < list->rows.len ? list->rows.at[list->cursor].item : NO_ID;
}

size_t list_fit(struct list *list, struct area area)
{
    if (area.end <= area.y)
        return list->end = list->top;
    size_t height = list->height = (size_t)(area.end - area.y);
    bool in_sight = list->top <= list->cursor && list->cursor + height / 4 < list->top + height;
    if (list->centre && !in_sight)
        list->top = list->cursor > height / 2 ? list->cursor - height / 2 : 0;
    list->centre = false;
    if (list->top + height > list->rows.len)
        list->top = list->rows.len > height ? list->rows.len - height : 0;
    if (list->top + height <= list->cursor)
        list->top = list->cursor + 1 - height;
    list->top = MIN(list->top, list->cursor);
    list->end = MIN(list->top + height, list->rows.len);
    return list->top;
}

struct pen list_pen(const struct list *list, struct area area, size_t row, bool focused)
{
    bool here = focused && row == list->cursor;
    struct pen pen =
        pen_at_row(area.y + (int)(row - list->top), here ? STYLE_REVERSE : STYLE_PLAIN);
    pen_print(&pen, here ? ">" : " ");
    return pen;
}
