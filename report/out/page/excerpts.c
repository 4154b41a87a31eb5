#include "report/out/page/excerpts.h"

#include "report/view/annotate/listing.h"

enum {
    OWN_PART = 1000,  /* a symbol is hot if one sample in this many is its own, */
    TOTAL_PART = 200, /* or one in this many has it on the stack */
    CONTEXT_LINES = 3,
    GAP_LINES = 8, /* a gap this short is shown, not skipped */
};

struct excerpt_position {
    uint32_t id, symbol, image, line;
    const char *file;
};

struct finder {
    struct excerpts *excerpts;
    const struct flame *flame;
    const struct report *report;
    VEC(struct excerpt_position) places;
    struct interner files, place_ids;
    struct map site_ids;
};

/* Whether each function is hot. Recursion makes one look hotter than it is, which does no harm. */
static bool *find_hot(const struct selection *selection)
{
    AUTO_FREE double *under = must_calloc(selection->stacks.len, sizeof *under);
    AUTO_FREE double *heat = must_calloc(selection->functions.len, sizeof *heat);
    vec_each (cell, &selection->cells) {
        uint32_t event = selection->contexts.at[cell->context].event;
        double part = amount_percent(cell->amount, selection->events.at[event].total) / 100;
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

/* Returns 0 if the frame's line is not shown, and notes why. */
static uint32_t frame_place(struct finder *finder, const struct profile_frame *frame, bool hot)
{
    uint32_t symbol = finder->flame->symbol_of[frame->function];
    if (symbol == NO_ID)
        return 0;
    enum source_absence absence = SOURCE_NOT_HOT;
    if (!frame->line || !*frame->file)
        absence = SOURCE_UNKNOWN;
    else if (!source_file_wanted(finder->report->annotate, frame->file))
        absence = SOURCE_EXCLUDED;
    /* A frame that has a line says more about its symbol than one that has none. */
    if (absence != SOURCE_UNKNOWN || finder->excerpts->absence[symbol] == SOURCE_GONE)
        finder->excerpts->absence[symbol] = absence;
    if (absence != SOURCE_NOT_HOT || !hot)
        return 0;
    uint32_t key[] = {symbol, intern_string(&finder->files, frame->file), frame->line};
    uint32_t id = intern(&finder->place_ids, key, sizeof key) + 1;
    if (id > finder->places.len)
        vec_push(&finder->places,
                 (struct excerpt_position){id, symbol, frame->image, frame->line, frame->file});
    return id;
}

static void find_sites(struct finder *finder)
{
    const struct selection *selection = finder->report->selection;
    struct excerpts *excerpts = finder->excerpts;
    AUTO_FREE bool *hot = find_hot(selection);
    AUTO_FREE uint32_t *place_of = must_calloc(selection->frames.len, sizeof *place_of);
    size_t symbols = finder->flame->symbols.len;
    excerpts->absence = memset(must_malloc(symbols), SOURCE_GONE, symbols);
    vec_each (frame, &selection->frames)
        place_of[frame - selection->frames.at] = frame_place(finder, frame, hot[frame->function]);
    vec_push(&excerpts->sites, (struct site){0});
    excerpts->site_of = must_calloc(selection->stacks.len, sizeof *excerpts->site_of);
    for (size_t i = 0; i < selection->stacks.len; i++) {
        const struct record_stack *stack = &selection->stacks.at[i];
        struct site site = {stack->parent == NO_ID ? 0 : excerpts->site_of[stack->parent],
                            place_of[stack->frame]};
        excerpts->site_of[i] =
            site.place ? map_intern(&finder->site_ids, map_pair(site.parent, site.place),
                                    excerpts->sites.len)
                       : site.parent;
        if (excerpts->site_of[i] == excerpts->sites.len)
            vec_push(&excerpts->sites, site);
    }
}

static int in_reading_order(const void *left, const void *right)
{
    const struct excerpt_position *a = left, *b = right;
    int order = a->symbol != b->symbol ? COMPARE(a->symbol, b->symbol) : strcmp(a->file, b->file);
    return order ? order : COMPARE(a->line, b->line);
}

/* Adds the file's lines after the excerpt's last, from `first` to `last`. */
static void add_context(struct excerpt *excerpt, const struct source_file *file, uint64_t first,
                        uint64_t last)
{
    uint64_t done = excerpt->lines.len ? vec_last(&excerpt->lines)->number : 0;
    if (first <= done + GAP_LINES && (done || !first))
        first = done + 1;
    for (uint64_t line = first; line <= last && line <= file->lines.len; line++)
        vec_push(&excerpt->lines, (struct excerpt_line){line, 0, source_file_line(file, line)});
}

/* Takes the places of one symbol in one file, and returns the first that is not. */
static const struct excerpt_position *add_excerpt(struct finder *finder,
                                                  const struct excerpt_position *next,
                                                  const struct source_file *file, const char *note)
{
    struct excerpt excerpt = {next->symbol, next->file, note};
    const struct excerpt_position *last = vec_last(&finder->places);
    for (bool more = true; more; next++) {
        uint64_t line = next->line;
        const char *text = source_file_line(file, line);
        add_context(&excerpt, file, line > CONTEXT_LINES ? line - CONTEXT_LINES : 0, line - 1);
        vec_push(&excerpt.lines, (struct excerpt_line){line, next->id, text ? text : ""});
        more = next < last && next[1].symbol == next->symbol && !strcmp(next[1].file, next->file);
        if (!more || next[1].line > line + CONTEXT_LINES)
            add_context(&excerpt, file, line + 1, line + CONTEXT_LINES);
    }
    vec_push(&finder->excerpts->all, excerpt);
    return next;
}

/* A file that is missing or has changed is noted where it is shown, and makes no warning about the
 * profile: few people have the source of every library. */
static void add_excerpts(struct finder *finder)
{
    struct excerpts *excerpts = finder->excerpts;
    string_vec *warnings = &finder->report->selection->warnings;
    size_t warned = warnings->len;
    AUTO(map_free) struct map note_of = {0};
    vec_sort(&finder->places, in_reading_order);
    for (const struct excerpt_position *next = finder->places.at;
         next <= vec_last(&finder->places);) {
        const struct source_file *file =
            annotator_open(excerpts->annotator, next->image, next->file);
        uint64_t key = map_pair(next->image, intern_string(&finder->files, next->file));
        if (warnings->len > warned) {
            map_set(&note_of, key, excerpts->notes.len);
            vec_push(&excerpts->notes, warnings->at[--warnings->len]);
        }
        uint32_t note = map_get(&note_of, key);
        next = add_excerpt(finder, next, file, note == NO_ID ? "" : excerpts->notes.at[note]);
    }
}

void excerpts_build(struct excerpts *excerpts, const struct flame *flame,
                    const struct report *report)
{
    *excerpts = (struct excerpts){0};
    struct finder finder = {excerpts, flame, report};
    find_sites(&finder);
    if (finder.places.len) {
        excerpts->annotator = annotator_new(report->selection, report->annotate);
        add_excerpts(&finder);
    }
    vec_free(&finder.places);
    interner_free(&finder.files);
    interner_free(&finder.place_ids);
    map_free(&finder.site_ids);
}

void excerpts_free(struct excerpts *excerpts)
{
    vec_each (excerpt, &excerpts->all)
        vec_free(&excerpt->lines);
    vec_free(&excerpts->all);
    vec_free(&excerpts->sites);
    free(excerpts->site_of);
    free(excerpts->absence);
    annotator_free(excerpts->annotator);
    string_vec_free(&excerpts->notes);
}
