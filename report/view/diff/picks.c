/* -i and -e in a diff. A function may have another name on each side, and a row yet another. */
#include "report/view/diff/diff.h"

static uint8_t name_row(const struct query *query, const struct selection *new,
                        const struct diff_row *row)
{
    struct profile_function shown = {row->name, "", .label = row->symbol, .stable = row->name};
    uint8_t naming = query_naming(query, new->profile, &shown);
    /* A side that lacks an image's names calls all of it by the image's name. */
    if (row->is_whole) {
        shown.name = shown.label = shown.stable = row->image_name;
        naming |= query_naming(query, new->profile, &shown);
    }
    return naming;
}

void diff_name_rows(const struct query *query, const struct selection *sides[2], uint8_t *named[2])
{
    AUTO(diff_free) struct diff diff = {sides[0]->main_event, sides[1]->main_event};
    match_functions(&diff, sides[0], sides[1]);
    const uint32_t *row_of[] = {diff.row_of_old, diff.row_of_new};
    AUTO_FREE uint8_t *of_row = must_calloc(diff.rows.len + 1, 1);
    for (size_t row = 0; row < diff.rows.len; row++)
        of_row[row] = name_row(query, sides[1], &diff.rows.at[row]);
    for (int side = 0; side < 2; side++) {
        const function_vec *functions = &sides[side]->functions;
        named[side] = must_calloc(functions->len + 1, 1);
        for (size_t id = 0; id < functions->len; id++) {
            named[side][id] = query_naming(query, sides[side]->profile, &functions->at[id]);
            if (!diff.rows.at[row_of[side][id]].is_whole)
                of_row[row_of[side][id]] |= named[side][id];
        }
    }
    for (int side = 0; side < 2; side++)
        for (size_t id = 0; id < sides[side]->functions.len; id++)
            named[side][id] |= of_row[row_of[side][id]];
}
