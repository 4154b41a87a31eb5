#include "report/symbols/paths.h"

enum {
    PARTS_MAX = 16 /* of an ending; paths that share more are told apart only as wholes */
};

/* The last `parts` parts of a path, or NULL if it has fewer. */
static const char *ending_of(const char *path, int parts)
{
    for (const char *at = strchr(path, 0); at > path; at--)
        if (at[-1] == '/' && !--parts)
            return at;
    return parts == 1 ? path : NULL;
}

void short_paths_add(struct short_paths *paths, const char *path)
{
    if (!intern_new(&paths->paths, path, strlen(path)))
        return;
    const char *ending;
    for (int parts = 1; parts <= PARTS_MAX && (ending = ending_of(path, parts)); parts++) {
        uint32_t id = intern_string(&paths->endings, ending);
        vec_extend(&paths->counts, (size_t)id + 1);
        paths->counts.at[id]++;
    }
}

const char *short_path(const struct short_paths *paths, const char *path)
{
    const char *ending;
    for (int parts = 1; parts <= PARTS_MAX && (ending = ending_of(path, parts)); parts++) {
        uint32_t id = intern_find(&paths->endings, ending, strlen(ending));
        if (id == NO_ID || paths->counts.at[id] == 1)
            return ending;
    }
    return path;
}

void short_paths_free(struct short_paths *paths)
{
    interner_free(&paths->paths);
    interner_free(&paths->endings);
    vec_free(&paths->counts);
}

bool path_ends_with(const char *path, const char *ending)
{
    size_t length = strlen(path), size = strlen(ending);
    return size <= length && !strcmp(path + length - size, ending) &&
           (size == length || path[length - size - 1] == '/');
}

struct path_pairing {
    const struct interner *sides[2];
    uint32_t *twin[2];
    bool *const *leads;
    struct interner folders; /* of the old paths that are paired */
    VEC(const char *) moved; /* for each of those, the new path of a file in it */
};

static void join(struct path_pairing *pairing, uint32_t old, uint32_t new)
{
    pairing->twin[0][old] = new;
    pairing->twin[1][new] = old;
    const char *path = interned(pairing->sides[0], old);
    if (intern_new(&pairing->folders, path, (size_t)(basename(path) - path)))
        vec_push(&pairing->moved, interned(pairing->sides[1], new));
}

/* Whether `path` is in or below the folder of `file`. */
static bool is_under_folder_of(const char *path, const char *file)
{
    return !strncmp(path, file, (size_t)(basename(file) - file));
}

/* The new path of a file in this old folder, or NULL. */
static const char *moved_from(const struct path_pairing *pairing, const char *folder,
                              const char *end)
{
    uint32_t id = intern_find(&pairing->folders, folder, (size_t)(end - folder));
    return id == NO_ID || !pairing->moved.at ? NULL : pairing->moved.at[id];
}

static bool is_on_both_sides(const struct path_pairing *pairing, const char *folder,
                             const char *end)
{
    const char *known = moved_from(pairing, folder, end);
    return known && basename(known) - known == end - folder && is_under_folder_of(folder, known);
}

/* A folder that both sides use is no checkout of one side, unless the other's lies inside it. */
static bool is_shared(const struct path_pairing *pairing, const char *path, const char *other)
{
    return is_on_both_sides(pairing, path, basename(path)) && !is_under_folder_of(other, path);
}

/* Where main.py has moved with its checkout, orders/views.py and users/views.py below it are two
 * files. Where it has stayed, it may be a driver for the checkouts v1/ and v2/. */
static bool differ_within_checkout(const struct path_pairing *pairing, const char *old,
                                   const char *new)
{
    bool may_be_checkouts =
        !pairing->leads && !is_shared(pairing, old, new) && !is_shared(pairing, new, old);
    for (const char *slash = old; (slash = strchr(slash, '/')) && slash + 1 < basename(old);) {
        const char *known = moved_from(pairing, old, ++slash);
        if (known && is_under_folder_of(new, known) &&
            !(may_be_checkouts && is_on_both_sides(pairing, old, slash)))
            return true;
    }
    return false;
}

/* The paths of each side that have one ending. */
struct ending_owners {
    uint32_t count[2], path[2];
};

static int shortest_first(const void *left, const void *right, void *paths)
{
    const struct ending_owners *a = left, *b = right;
    return COMPARE(a->count[0], b->count[0])
               ?: (a->count[0] ? COMPARE(strlen(interned(paths, a->path[0])),
                                         strlen(interned(paths, b->path[0])))
                               : 0);
}

/* Pairs the paths that are alone on each side in having their last `parts` parts. */
static void pair_by_ending(struct path_pairing *pairing, int parts)
{
    AUTO(interner_free) struct interner endings = {0};
    AUTO_VEC VEC(struct ending_owners) all = {0};
    for (int side = 0; side < 2; side++) {
        for (uint32_t id = 0; id < pairing->sides[side]->items.len; id++) {
            /* A file's name alone is weak evidence, so no other file may have it, paired or not. */
            bool is_paired = pairing->twin[side][id] != NO_ID;
            const char *ending = is_paired && parts > 1
                                     ? NULL
                                     : ending_of(interned(pairing->sides[side], id), parts);
            if (!ending)
                continue;
            uint32_t row = intern_string(&endings, ending);
            vec_extend(&all, (size_t)row + 1);
            all.at[row].count[side] += 1 + is_paired;
            all.at[row].path[side] = id;
        }
    }
    vec_sort_with(&all, shortest_first, (void *)pairing->sides[0]);
    bool *const *leads = pairing->leads;
    vec_each (owners, &all) {
        uint32_t old = owners->path[0], new = owners->path[1];
        if (owners->count[0] != 1 || owners->count[1] != 1 ||
            (leads && !(leads[0][old] && leads[1][new])))
            continue;
        if ((parts > 1 && !leads) ||
            !differ_within_checkout(pairing, interned(pairing->sides[0], old),
                                    interned(pairing->sides[1], new)))
            join(pairing, old, new);
    }
}

/* What is left of two paths without the parts that they end in. */
static void find_roots(const char *paths[2], size_t lengths[2])
{
    size_t old = lengths[0] = strlen(paths[0]), new = lengths[1] = strlen(paths[1]);
    while (old && new &&paths[0][--old] == paths[1][--new]) {
        if (paths[0][old] == '/') {
            lengths[0] = old + 1;
            lengths[1] = new + 1;
        }
    }
}

/* A pair shows where a checkout has moved to, and so where its other files are. */
static void pair_by_root(struct path_pairing *pairing)
{
    const struct interner *old = pairing->sides[0], *new = pairing->sides[1];
    AUTO(interner_free) struct interner roots = {0};
    AUTO(string_vec_free) string_vec moved = {0};
    for (uint32_t id = 0; id < old->items.len; id++) {
        if (pairing->twin[0][id] == NO_ID)
            continue;
        const char *paths[] = {interned(old, id), interned(new, pairing->twin[0][id])};
        size_t lengths[2];
        find_roots(paths, lengths);
        if (strcmp(paths[0], paths[1]) != 0 && intern_new(&roots, paths[0], lengths[0]))
            vec_push(&moved, must_memdup(paths[1], lengths[1]));
    }
    for (uint32_t id = 0; moved.len && id < old->items.len; id++) {
        const char *path = interned(old, id);
        for (const char *at = path; pairing->twin[0][id] == NO_ID && (at = strchr(at, '/'));) {
            uint32_t root = intern_find(&roots, path, (size_t)(++at - path));
            AUTO_FREE char *there =
                root == NO_ID ? NULL : must_asprintf("%s%s", moved.at[root], at);
            uint32_t twin = there ? intern_find(new, there, strlen(there)) : NO_ID;
            if (twin != NO_ID && pairing->twin[1][twin] == NO_ID)
                join(pairing, id, twin);
        }
    }
}

uint32_t *paths_pair(const struct interner *old, const struct interner *new, bool *const *leads)
{
    struct path_pairing pairing = {
        {old, new}, {no_ids(old->items.len), no_ids(new->items.len)}, leads};
    size_t left = new->items.len;
    for (uint32_t id = 0; id < new->items.len; id++) {
        uint32_t twin = intern_find(old, interned(new, id), new->items.at[id].size);
        if (twin != NO_ID)
            join(&pairing, twin, id);
        left -= twin != NO_ID;
    }
    for (int parts = PARTS_MAX; left && parts; parts--)
        pair_by_ending(&pairing, parts);
    if (left)
        pair_by_root(&pairing);
    free(pairing.twin[0]);
    interner_free(&pairing.folders);
    vec_free(&pairing.moved);
    return pairing.twin[1];
}
