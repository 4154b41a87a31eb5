#include "report/model/places.h"

#include "report/symbols/paths.h"

enum {
    BUSY_SAMPLES = 8,    /* with fewer, a function may be missing from the other side by chance */
    CELLS_MAX = 1 << 22, /* of one alignment */
};

/* All the functions of one side that have one name and place. */
struct place_site {
    uint32_t file, name, line, column;
    uint64_t samples;
    bool is_anonymous;
    uint32_t twin;
    const char *moved_to; /* on the old side: the new file, or NULL */
};

typedef VEC(struct place_site) site_vec;

struct place_side {
    struct interner files;
    site_vec sites;
    bool *busy_files;
    uint32_t *order; /* of the sites, by file, name and position */
};

/* How far a function that is alone with its name has moved. */
struct anchor {
    uint32_t line; /* on the old side */
    int64_t shift;
};

/* One file of each side. */
struct file_pair {
    struct place_site *sites[2];
    VEC(struct anchor) anchors;
};

/* Sites in the side's order. */
struct site_run {
    const uint32_t *at;
    size_t len;
};

static int in_order(const void *left, const void *right, void *context)
{
    const struct place_site *sites = context;
    const struct place_site *a = &sites[*(const uint32_t *)left],
                            *b = &sites[*(const uint32_t *)right];
    return COMPARE(map_pair(a->file, a->name), map_pair(b->file, b->name))
               ?: COMPARE(map_pair(a->line, a->column), map_pair(b->line, b->column));
}

static void side_init(struct place_side *side, placed_vec *functions)
{
    AUTO(interner_free) struct interner keys = {0};
    vec_each (function, functions) {
        uint32_t key[] = {intern_string(&side->files, function->file), function->name,
                          function->line, function->column};
        function->identity = intern(&keys, key, sizeof key);
        if (function->identity == side->sites.len)
            vec_push(&side->sites,
                     (struct place_site){key[0], key[1], key[2], key[3],
                                         .is_anonymous = function->is_anonymous, NO_ID});
        side->sites.at[function->identity].samples += function->samples;
    }
    side->busy_files = must_calloc(side->files.items.len + 1, sizeof *side->busy_files);
    vec_each (site, &side->sites)
        side->busy_files[site->file] |= site->samples >= BUSY_SAMPLES;
    side->order = sorted_ids(side->sites.len, in_order, side->sites.at);
}

static void side_free(struct place_side *side)
{
    interner_free(&side->files);
    vec_free(&side->sites);
    free(side->busy_files);
    free(side->order);
}

static bool is_busy(const struct place_site *site)
{
    return site->samples >= BUSY_SAMPLES;
}

static int busiest_first(const void *left, const void *right, void *context)
{
    const struct place_site *sites = context;
    return COMPARE(sites[*(const uint32_t *)right].samples, sites[*(const uint32_t *)left].samples);
}

/* For each file, whether the other side has no file of that name. */
static bool *find_orphans(const struct place_side *own, const struct place_side *other)
{
    AUTO(interner_free) struct interner names = {0};
    vec_each (file, &other->files.items)
        intern_string(&names, basename(file->bytes));
    bool *orphans = must_calloc(own->files.items.len + 1, sizeof *orphans);
    for (uint32_t id = 0; id < own->files.items.len; id++) {
        const char *name = basename(interned(&own->files, id));
        orphans[id] = intern_find(&names, name, strlen(name)) == NO_ID;
    }
    return orphans;
}

/* A renamed file is known by the busiest function that it shares with the old one. */
static void pair_renamed(const struct place_side *old, const struct place_side *new,
                         uint32_t *old_file)
{
    AUTO_FREE bool *gone = find_orphans(old, new), *come = find_orphans(new, old);
    AUTO_FREE uint32_t *before = sorted_ids(old->sites.len, busiest_first, old->sites.at);
    AUTO_FREE uint32_t *after = sorted_ids(new->sites.len, busiest_first, new->sites.at);
    AUTO(map_free) struct map file_of_name = {0};
    for (size_t i = 0; i < old->sites.len; i++) {
        const struct place_site *site = &old->sites.at[before[i]];
        if (gone[site->file] && (is_busy(site) || !site->is_anonymous))
            map_intern(&file_of_name, site->name, site->file);
    }
    for (size_t i = 0; i < new->sites.len; i++) {
        const struct place_site *site = &new->sites.at[after[i]];
        uint32_t file = map_get(&file_of_name, site->name);
        if (file != NO_ID && gone[file] && come[site->file] &&
            (is_busy(site) || !site->is_anonymous)) {
            old_file[site->file] = file;
            gone[file] = come[site->file] = false;
        }
    }
}

static void join(const struct file_pair *pair, uint32_t old, uint32_t new)
{
    pair->sites[0][old].twin = new;
    pair->sites[1][new].twin = old;
}

static size_t anchors_above(const struct file_pair *pair, uint32_t line)
{
    size_t low = 0, high = pair->anchors.len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (pair->anchors.at[middle].line <= line)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* How many of the two anchors around a function have moved as far as it would have; or -1 if they
 * show that it has not moved so. */
static int agreeing_anchors(const struct file_pair *pair, const struct place_site *old,
                            const struct place_site *new)
{
    size_t low = anchors_above(pair, old->line);
    int64_t shift = (int64_t) new->line - old->line;
    const struct anchor *above = low ? &pair->anchors.at[low - 1] : NULL;
    const struct anchor *below = low < pair->anchors.len ? &pair->anchors.at[low] : NULL;
    if (above && below && above->shift == below->shift)
        return above->shift == shift ? 2 : -1;
    return (above && above->shift == shift) || (below && below->shift == shift);
}

/* The evidence that two functions of one name are the same; 0 for none. */
static uint32_t likeness(const struct file_pair *pair, uint32_t from, uint32_t to, bool as_many)
{
    const struct place_site *old = &pair->sites[0][from], *new = &pair->sites[1][to];
    int anchors = agreeing_anchors(pair, old, new);
    if (anchors < 0)
        return 0;
    bool same_column = old->column && old->column == new->column;
    bool stayed = old->line == new->line && old->column == new->column;
    uint32_t score = (anchors == 2 && old->column == new->column ? 32 : anchors > 0) +
                     2 * same_column + stayed + (is_busy(old) && is_busy(new) ? 8 : 0);
    return score || as_many ? score + (is_busy(old) == is_busy(new)) + as_many : 0;
}

/* Pairs the functions that have stayed where they were, but for the shift of the anchors. */
static void join_unmoved(const struct file_pair *pair, struct site_run old, struct site_run new)
{
    AUTO(map_free) struct map by_position = {0};
    for (size_t i = 0; i < new.len; i++) {
        const struct place_site *site = &pair->sites[1][new.at[i]];
        map_set(&by_position, map_pair(site->line, site->column), new.at[i]);
    }
    for (size_t i = 0; i < old.len; i++) {
        const struct place_site *site = &pair->sites[0][old.at[i]];
        size_t anchor = anchors_above(pair, site->line);
        int64_t line =
            site->line + (anchor && pair->anchors.at ? pair->anchors.at[anchor - 1].shift : 0);
        uint32_t twin = map_get(&by_position, map_pair((uint32_t)line, site->column));
        if (twin != NO_ID && pair->sites[1][twin].twin == NO_ID)
            join(pair, old.at[i], twin);
    }
}

static bool moved_together(const struct file_pair *pair, struct site_run old, struct site_run new)
{
    uint32_t shift = pair->sites[1][*new.at].line - pair->sites[0][*old.at].line;
    for (size_t i = 0; old.len == new.len &&i < old.len; i++) {
        const struct place_site *a = &pair->sites[0][old.at[i]], *b = &pair->sites[1][new.at[i]];
        if (a->line + shift != b->line || a->column != b->column ||
            agreeing_anchors(pair, a, b) < 0)
            return false;
    }
    return old.len == new.len && (!shift || old.len > 2);
}

/* Namesakes keep their order, so this finds the likeliest pairs as a text diff would. */
static void align(const struct file_pair *pair, struct site_run old, struct site_run new)
{
    if (moved_together(pair, old, new)) {
        for (size_t i = 0; i < old.len; i++)
            join(pair, old.at[i], new.at[i]);
        return;
    }
    size_t width = new.len + 1;
    if ((old.len + 1) * width > CELLS_MAX) {
        join_unmoved(pair, old, new);
        return;
    }
    AUTO_FREE uint32_t *best = must_calloc((old.len + 1) * width, sizeof *best);
    for (size_t i = old.len; i-- > 0;) {
        for (size_t j = new.len; j-- > 0;) {
            uint32_t *cell = &best[i * width + j];
            uint32_t score = likeness(pair, old.at[i], new.at[j], old.len == new.len &&i == j);
            *cell = MAX(MAX(cell[1], cell[width]), cell[width + 1] + score);
        }
    }
    for (size_t i = 0, j = 0; i < old.len && j < new.len;) {
        const uint32_t *cell = &best[i * width + j];
        if (*cell == cell[width])
            i++;
        else if (*cell == cell[1])
            j++;
        else
            join(pair, old.at[i++], new.at[j++]);
    }
}

static struct site_run take_namesakes(const struct place_site *sites, struct site_run *rest)
{
    struct site_run run = {rest->at, 0};
    while (run.len < rest->len && sites[run.at[run.len]].name == sites[run.at[0]].name)
        run.len++;
    *rest = (struct site_run){rest->at + run.len, rest->len - run.len};
    return run;
}

enum file_pass {
    PASS_ANCHORS,
    PASS_OTHERS,
    PASS_UNMOVED,
};

static void match_names(struct file_pair *pair, struct site_run old, struct site_run new,
                        enum file_pass pass)
{
    while (old.len && new.len) {
        const struct place_site *a = &pair->sites[0][*old.at], *b = &pair->sites[1][*new.at];
        struct site_run from = {0}, to = {0};
        if (a->name <= b->name)
            from = take_namesakes(pair->sites[0], &old);
        if (a->name >= b->name)
            to = take_namesakes(pair->sites[1], &new);
        if (!from.len || !to.len)
            continue;
        bool is_anchor = from.len == 1 && to.len == 1 && !a->is_anonymous;
        /* A name without a column is qualified by its class, so it alone will do. */
        if (is_anchor && (pass != PASS_UNMOVED || !a->column))
            join(pair, *from.at, *to.at);
        else if (pass == PASS_OTHERS)
            align(pair, from, to);
        else if (pass == PASS_UNMOVED)
            join_unmoved(pair, from, to);
        if (is_anchor && pass == PASS_ANCHORS)
            vec_push(&pair->anchors, (struct anchor){a->line, (int64_t)b->line - a->line});
    }
}

static int by_line(const void *left, const void *right)
{
    return COMPARE(((const struct anchor *)left)->line, ((const struct anchor *)right)->line);
}

static bool was_edited(const struct file_pair *pair, struct site_run old)
{
    for (size_t i = 0; i < old.len; i++) {
        const struct place_site *a = &pair->sites[0][old.at[i]];
        const struct place_site *b = a->twin == NO_ID ? a : &pair->sites[1][a->twin];
        if (is_busy(a) && is_busy(b) && (a->line != b->line || a->column != b->column))
            return true;
    }
    return false;
}

/* Gives the old functions their places in the new file. */
static void move_sites(const struct file_pair *pair, struct site_run old, const char *file)
{
    for (size_t i = 0; i < old.len; i++) {
        struct place_site *site = &pair->sites[0][old.at[i]];
        size_t above = anchors_above(pair, site->line);
        site->moved_to = file;
        if (site->twin != NO_ID) {
            site->line = pair->sites[1][site->twin].line;
            site->column = pair->sites[1][site->twin].column;
        } else if (above && pair->anchors.at) {
            site->line += (uint32_t)pair->anchors.at[above - 1].shift;
        }
    }
}

static void match_file(struct file_pair pair, struct site_run old, struct site_run new,
                       const char *new_file, enum place_purpose purpose)
{
    match_names(&pair, old, new, PASS_ANCHORS);
    vec_sort(&pair.anchors, by_line);
    match_names(&pair, old, new, PASS_OTHERS);
    if (purpose == PLACES_TO_MERGE && !was_edited(&pair, old)) {
        for (size_t i = 0; i < old.len; i++)
            pair.sites[0][old.at[i]].twin = NO_ID;
        for (size_t i = 0; i < new.len; i++)
            pair.sites[1][new.at[i]].twin = NO_ID;
        pair.anchors.len = 0;
        match_names(&pair, old, new, PASS_UNMOVED);
    }
    move_sites(&pair, old, new_file);
    vec_free(&pair.anchors);
}

static struct site_run *runs_by_file(const struct place_side *side)
{
    struct site_run *runs = must_calloc(side->files.items.len + 1, sizeof *runs);
    for (size_t i = side->sites.len; i-- > 0;) {
        struct site_run *run = &runs[side->sites.at[side->order[i]].file];
        *run = (struct site_run){&side->order[i], run->len + 1};
    }
    return runs;
}

void places_match(placed_vec *old, placed_vec *new, enum place_purpose purpose)
{
    AUTO(side_free) struct place_side before = {0}, after = {0};
    side_init(&before, old);
    side_init(&after, new);
    bool *busy[] = {before.busy_files, after.busy_files};
    AUTO_FREE uint32_t *old_file =
        paths_pair(&before.files, &after.files, purpose == PLACES_TO_MERGE ? busy : NULL);
    if (purpose == PLACES_TO_COMPARE)
        pair_renamed(&before, &after, old_file);
    AUTO_FREE struct site_run *from = runs_by_file(&before), *to = runs_by_file(&after);
    AUTO_FREE const char **new_files = must_calloc(after.files.items.len + 1, sizeof *new_files);
    for (size_t i = 0; after.sites.at && i < new->len; i++)
        new_files[after.sites.at[new->at[i].identity].file] = new->at[i].file;
    for (uint32_t file = 0; file < after.files.items.len; file++)
        if (old_file[file] != NO_ID && before.sites.at && after.sites.at)
            match_file((struct file_pair){{before.sites.at, after.sites.at}}, from[old_file[file]],
                       to[file], new_files[file], purpose);
    for (size_t i = 0; before.sites.at && i < old->len; i++) {
        struct placed_function *function = &old->at[i];
        const struct place_site *site = &before.sites.at[function->identity];
        function->file = site->moved_to ?: function->file;
        function->line = site->line;
        function->column = site->column;
    }
    for (size_t i = 0; after.sites.at && i < new->len; i++) {
        uint32_t *identity = &new->at[i].identity, twin = after.sites.at[*identity].twin;
        *identity = twin == NO_ID ? (uint32_t)before.sites.len + *identity : twin;
    }
}
