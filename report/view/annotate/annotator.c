#include "report/view/annotate/listing.h"

#include "report/symbols/mine.h"
#include "report/symbols/source/source.h"
#include "report/symbols/symbols.h"
#include "report/view/rows.h"
#include "report/view/walk.h"

static struct amount *new_amounts(struct annotator *annotator)
{
    vec_push(&annotator->owned, must_calloc(annotator->width, sizeof(struct amount)));
    return *vec_last(&annotator->owned);
}

void annotator_sum(struct annotator *annotator, struct amount **sum, const struct amount *more)
{
    if (!*sum)
        *sum = new_amounts(annotator);
    amounts_add(*sum, more, annotator->width);
}

struct gatherer {
    struct totaller totaller;
    struct annotator *annotator;
    struct map listing_ids, hit_ids;
    struct interner keys;
    struct groups groups; /* idle threads, and the others */
    enum {
        FOR_LISTINGS,
        FOR_ADDRESSES,
        FOR_LINES
    } pass;
};

bool is_inner_level(const struct selection *selection, uint32_t frame, uint32_t before)
{
    const struct profile_frame *inner = &selection->frames.at[frame];
    return before != NO_ID && selection->functions.at[inner->function].inlined &&
           selection->frames.at[before].image == inner->image &&
           selection->frames.at[before].offset == inner->offset;
}

/* Each process generates machine code of its own, so assembly cannot join them. */
static uint64_t listing_key(const struct annotator *annotator, const struct profile_frame *frame)
{
    uint32_t kind = annotator->selection->images.at[frame->image].is.kind;
    bool joined = kind == IMAGE_INTERPRETED || (kind == IMAGE_JIT && !annotator->options->assembly);
    return map_pair(frame->function, joined ? NO_ID : frame->image);
}

static struct listing_hit *find_hit(struct gatherer *gatherer, uint32_t id,
                                    struct listing **listing)
{
    struct annotator *annotator = gatherer->annotator;
    const struct profile_frame *frame = &annotator->selection->frames.at[id];
    uint32_t number =
        map_intern(&gatherer->listing_ids, listing_key(annotator, frame), annotator->listings.len);
    if (number == annotator->listings.len)
        vec_push(&annotator->listings,
                 (struct listing){frame->function, frame->image, new_amounts(annotator)});
    *listing = &annotator->listings.at[number];
    uint32_t hit = map_intern(&gatherer->hit_ids, id, (*listing)->hits.len);
    if (hit == (*listing)->hits.len)
        vec_push(&(*listing)->hits,
                 (struct listing_hit){frame->image, frame->offset, new_amounts(annotator),
                                      new_amounts(annotator), frame->file, frame->line});
    return &(*listing)->hits.at[hit];
}

static void gather_own(struct gatherer *gatherer)
{
    const struct selection *selection = gatherer->annotator->selection;
    vec_each (cell, &selection->cells) {
        uint32_t stack = cell->stack;
        while (ends_in_inner_level(selection, stack))
            stack = selection->stacks.at[stack].parent;
        struct listing *listing;
        struct listing_hit *hit = find_hit(gatherer, selection->stacks.at[stack].frame, &listing);
        uint32_t event = cell_event(selection, cell);
        listing->worked |= !selection->contexts.at[cell->context].idle;
        amount_add(&listing->amounts[event], cell->amount);
        amount_add(&hit->amounts[event], cell->amount);
        amount_add(&hit->of_line[event], cell->amount);
    }
}

static uint32_t row_of(struct totaller *totaller, uint32_t id)
{
    struct gatherer *gatherer = CONTAINER_OF(totaller, struct gatherer, totaller);
    const struct profile_frame *frame = &gatherer->annotator->selection->frames.at[id];
    if (gatherer->pass == FOR_ADDRESSES)
        return id;
    uint64_t key[3] = {listing_key(gatherer->annotator, frame)};
    if (gatherer->pass == FOR_LINES) {
        struct source_line place = annotator_place(
            gatherer->annotator,
            &(struct listing_hit){frame->image, frame->offset, .file = frame->file, frame->line});
        key[1] = *place.file ? (uintptr_t)place.file : 0;
        key[2] = place.line;
    }
    return intern(&gatherer->keys, key, sizeof key);
}

static void add_total(struct totaller *totaller, uint32_t row, uint32_t frame, struct amount self,
                      struct amount total)
{
    (void)row, (void)self;
    struct gatherer *gatherer = CONTAINER_OF(totaller, struct gatherer, totaller);
    const struct selection *selection = gatherer->annotator->selection;
    if (is_inner_level(selection, frame,
                       totaller->frames.len ? *vec_last(&totaller->frames) : NO_ID))
        return;
    struct listing *listing;
    struct listing_hit *hit = find_hit(gatherer, frame, &listing);
    listing->worked |= !gatherer->groups.all.at[totaller->group].idle;
    struct amount *amounts[] = {listing->amounts, hit->amounts, hit->of_line};
    amount_add(&amounts[gatherer->pass][selection->events.len + totaller->event], total);
}

/* Recursion counts once for a function, once for an address and once for a line, so each has a
 * walk. */
static void gather(struct annotator *annotator)
{
    struct gatherer gatherer = {{row_of, add_total}, annotator};
    gather_own(&gatherer);
    groups_build(&gatherer.groups, annotator->selection, BY_IDLE);
    for (; annotator->inclusive && gatherer.pass <= FOR_LINES; gatherer.pass++)
        walk_totals(annotator->selection, &gatherer.groups, &gatherer.totaller);
    groups_free(&gatherer.groups);
    map_free(&gatherer.listing_ids);
    map_free(&gatherer.hit_ids);
    interner_free(&gatherer.keys);
}

static int by_offset(const void *left, const void *right)
{
    const struct listing_hit *a = left, *b = right;
    return COMPARE(a->image, b->image) ?: COMPARE(a->offset, b->offset);
}

static int hottest_first(const void *left, const void *right, void *of)
{
    const struct listing *a = left, *b = right;
    const struct annotator *annotator = of;
    size_t events = annotator->selection->events.len, first = annotator->width - events;
    if (a->worked != b->worked)
        return COMPARE(b->worked, a->worked);
    return amounts_order(a->amounts + first, b->amounts + first, events)
               ?: COMPARE(map_pair(a->function, a->image), map_pair(b->function, b->image));
}

void annotator_build(struct annotator *annotator, struct selection *selection,
                     const struct annotate_options *options, bool inclusive)
{
    *annotator = (struct annotator){selection, options, inclusive,
                                    (inclusive ? 2 : 1) * selection->events.len,
                                    .files = {options, selection->profile->options->symbols.root}};
    gather(annotator);
    vec_each (listing, &annotator->listings) {
        vec_sort(&listing->hits, by_offset);
        listing->image = listing->hits.at[0].image;
    }
    vec_sort_with(&annotator->listings, hottest_first, annotator);
}

void annotator_free(struct annotator *annotator)
{
    vec_each (listing, &annotator->listings) {
        vec_free(&listing->rows);
        vec_free(&listing->hits);
    }
    vec_each (memory, &annotator->owned)
        free(*memory);
    vec_free(&annotator->owned);
    vec_free(&annotator->listings);
    source_files_free(&annotator->files);
    buffer_free(&annotator->syntax);
}

static uint16_t owner_at(const struct selection *selection, uint32_t image,
                         const struct source_line *level)
{
    return mine_owner(selection->symbols, image,
                      symbols_demangle(selection->symbols, level->function), level->file);
}

struct source_line annotator_charged(const struct annotator *annotator, uint32_t image,
                                     uint64_t offset)
{
    const struct selection *selection = annotator->selection;
    struct inline_chain chain = sources_chain(selection->sources, image, offset);
    if (!chain.len)
        return (struct source_line){"", ""};
    size_t level = selection->profile->options->roll_up ? chain.len - 1 : 0;
    /* A tool's function keeps what was inlined from its own package. */
    for (; selection->query.mine && level + 1 < chain.len; level++) {
        uint16_t owner = owner_at(selection, image, &chain.at[level]);
        if (owner == OWNER_USER || (owner >= OWNER_PACKAGE &&
                                    owner == owner_at(selection, image, &chain.at[chain.len - 1])))
            break;
    }
    return chain.at[level];
}

struct source_line annotator_place(const struct annotator *annotator, const struct listing_hit *hit)
{
    const struct selection *selection = annotator->selection;
    if (selection->hides && *hit->file && !selection->query.inlines)
        return (struct source_line){"", hit->file, hit->line};
    return annotator_charged(annotator, hit->image, hit->offset);
}

const struct source_file *annotator_open(struct annotator *annotator, uint32_t image,
                                         const char *name)
{
    const struct source_file *file = source_files_get(&annotator->files, name);
    AUTO_FREE char *doubt = source_file_doubt(file, name, annotator->selection, image);
    if (doubt)
        advice_add(&annotator->selection->warnings,
                   mine_owner(annotator->selection->symbols, image, "", name) == OWNER_USER
                       ? WEIGHS_ALL
                       : WEIGHS_LITTLE,
                   "%s", doubt);
    return file;
}
