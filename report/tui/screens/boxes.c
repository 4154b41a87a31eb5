#include "report/tui/screens/boxes.h"

const struct text_box *box_beside(const text_box_vec *boxes, const struct text_box *box, int step)
{
    for (size_t i = (size_t)(box - boxes->at + step); i < boxes->len; i += (size_t)step)
        if (boxes->at[i].level == box->level)
            return &boxes->at[i];
    return NULL;
}

enum style box_style(const struct browser *browser, uint32_t function)
{
    if (function == NO_ID)
        return STYLE_UNKNOWN;
    const struct profile_function *of = subset_function(&browser->subset, function);
    switch (browser->subset.selection.images.at[of->image].is.kind) {
    case IMAGE_KERNEL:
    case IMAGE_MODULE:
        return STYLE_KERNEL;
    case IMAGE_JIT:
        return STYLE_JIT;
    case IMAGE_UNMAPPED:
    case IMAGE_TRUNCATED:
    case IMAGE_DAMAGED:
        return STYLE_UNKNOWN;
    default:
        return of->inlined ? STYLE_INLINED : STYLE_USER;
    }
}

void box_draw(const struct text_box *box, int y, enum style style, bool selected, const char *name)
{
    struct pen pen = {y, box->x, selected ? STYLE_REVERSE : style};
    pen_print(&pen, selected ? ">" : box->width == 1 ? "|" : "[");
    pen_name(&pen, box->width - 2, name);
    if (box->width > 1)
        pen_print(&pen, selected ? "<" : "]");
}
