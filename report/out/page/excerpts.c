/* Which lines of source the page holds. */
#include "report/out/page/payload.h"

#include "report/symbols/mine.h"

enum {
    OWN_PART = 1000,  /* a symbol is hot if one sample in this many is its own, */
    TOTAL_PART = 200, /* or one in this many has it on the stack */
};

/* Whether each function is hot. Recursion makes one look hotter than it is, which does no harm. */
static bool *find_hot(const struct payload *payload)
{
    const struct selection *selection = payload->report->selection;
    /* Memory may have been held only at moments that no event shows. */
    AUTO_FREE double *held = must_calloc(selection->cells.len + 1, sizeof *held);
    vec_each (holding, &payload->holdings)
        if (holding->cell != NO_ID)
            held[holding->cell] += holding->most;
    AUTO_FREE double *under = must_calloc(selection->stacks.len, sizeof *under);
    AUTO_FREE double *heat = must_calloc(selection->functions.len, sizeof *heat);
    vec_each (cell, &selection->cells) {
        uint32_t event = cell_event(selection, cell);
        double part = amount_percent(cell->amount, selection->events.at[event].total) / 100;
        part = MAX(part, held[cell - selection->cells.at]);
        under[cell->stack] += part;
        heat[selection_leaf(selection, cell->stack)->function] += part * (OWN_PART - TOTAL_PART);
    }
    for (uint32_t stack = selection->stacks.len; stack-- > 0;) {
        heat[selection_leaf(selection, stack)->function] += under[stack] * TOTAL_PART;
        if (selection->stacks.at[stack].parent != NO_ID)
            under[selection->stacks.at[stack].parent] += under[stack];
    }
    bool *hot = must_calloc(selection->functions.len, sizeof *hot);
    for (size_t i = 0; i < selection->functions.len; i++)
        hot[i] = heat[i] >= 1;
    return hot;
}

static int in_reading_order(const void *left, const void *right)
{
    const struct excerpt_place *a = left, *b = right;
    return COMPARE(a->symbol, b->symbol) ?: strcmp(a->file, b->file) ?: COMPARE(a->line, b->line);
}

/* Returns the place of each frame, or 0 if its line is not shown. */
static uint32_t *find_places(struct payload *payload)
{
    const struct selection *selection = payload->report->selection;
    AUTO_FREE bool *hot = find_hot(payload);
    AUTO(interner_free) struct interner files = {0}, keys = {0};
    uint32_t *place_of = must_calloc(selection->frames.len, sizeof *place_of);
    payload->absence = must_calloc(payload->flame.symbols.len, sizeof *payload->absence);
    vec_each (frame, &selection->frames) {
        uint32_t symbol = payload->flame.symbol_of[frame->function];
        if (symbol == NO_ID)
            continue;
        enum source_absence absence = !frame->line || !*frame->file ? SOURCE_UNKNOWN
                                      : source_file_wanted(payload->report->annotate, frame->file)
                                          ? SOURCE_NOT_HOT
                                          : SOURCE_EXCLUDED;
        if (absence == SOURCE_UNKNOWN && !mine_built(selection->symbols, frame->image))
            absence = SOURCE_NOT_SHIPPED;
        /* A frame that has a line says more about its symbol than one that has none. */
        if (absence > payload->absence[symbol])
            payload->absence[symbol] = absence;
        if (absence != SOURCE_NOT_HOT || !hot[frame->function])
            continue;
        uint32_t key[] = {symbol, intern_string(&files, frame->file), frame->line};
        uint32_t id = place_of[frame - selection->frames.at] = intern(&keys, key, sizeof key) + 1;
        if (id > payload->places.len)
            vec_push(&payload->places,
                     (struct excerpt_place){id, symbol, frame->image, frame->line, frame->file});
    }
    vec_sort(&payload->places, in_reading_order);
    return place_of;
}

void payload_find_source(struct payload *payload)
{
    const struct selection *selection = payload->report->selection;
    AUTO_FREE uint32_t *place_of = find_places(payload);
    AUTO(map_free) struct map ids = {0};
    vec_push(&payload->sites, (struct sampled_site){0});
    uint32_t *site_of = payload->site_of = must_calloc(selection->stacks.len, sizeof *site_of);
    for (size_t i = 0; i < selection->stacks.len; i++) {
        const struct record_stack *stack = &selection->stacks.at[i];
        struct sampled_site site = {stack->parent == NO_ID ? 0 : site_of[stack->parent],
                                    place_of[stack->frame]};
        site_of[i] = site.place
                         ? map_intern(&ids, map_pair(site.parent, site.place), payload->sites.len)
                         : site.parent;
        if (site_of[i] == payload->sites.len)
            vec_push(&payload->sites, site);
    }
}
