/* Tells apart the functions of a diff that have one name. Those that cannot be told apart on both
 * sides alike are added up, as a wrong pair would seem to have changed. */
#include "report/view/diff/match.h"

#include "report/symbols/demangle.h"
#include "report/symbols/name_parts.h"

/* The members of one group, with the old side's first, and each side's in order of address. */
struct member_run {
    struct match_member **at;
    size_t len, old;
};

static int in_order(const void *left, const void *right, void *old_profile)
{
    const struct match_member *a = *(void *const *)left, *b = *(void *const *)right;
    return COMPARE(a->group, b->group) ?: COMPARE(b->profile == old_profile, a->profile == old_profile) ?: COMPARE(a->function->address, b->function->address) ?: COMPARE(a, b);
}

static const struct profile_image *image_of(const struct match_member *member)
{
    return &member->profile->images.at[member->function->image];
}

static bool is_cold_part(const struct match_member *member)
{
    return member->function->stable != member->function->name &&
           strstr(member->function->name, ".cold");
}

static void place(struct match_member *member, const char *file, uint32_t line, bool is_anonymous)
{
    member->is_placed = true;
    member->place = (struct placed_function){member->group, file, line,
                                             .is_anonymous = is_anonymous, member->place.samples};
}

/* A file of its own, so that no other function's move says anything of it. */
static const char *file_of_group(struct interner *strings, const struct match_member *member)
{
    return intern_printf(strings, "#%u", member->group);
}

static bool place_by_ordinal(struct member_run run, struct interner *strings)
{
    for (size_t i = 0; i < run.len; i++)
        if (!name_ordinal(run.at[i]->name).at)
            return false;
    for (size_t i = 0; i < run.len; i++)
        place(run.at[i], file_of_group(strings, run.at[i]),
              (uint32_t)strtoul(name_ordinal(run.at[i]->name).at, NULL, 10), true);
    return true;
}

/* Java's overloads. An older recording has no descriptors, so its one row meets their sum. */
static bool place_by_parameters(struct member_run run, struct interner *strings)
{
    bool differ = false;
    for (size_t i = 0; i < run.len; i++) {
        AUTO_FREE char *whole = demangle_java(run.at[i]->function->mangled);
        if (!whole)
            return false;
        run.at[i]->with_parameters = intern_keep(strings, whole);
        differ |= run.at[i]->with_parameters != run.at[i < run.old ? 0 : run.old]->with_parameters;
    }
    for (size_t i = 0; differ && i < run.len; i++)
        place(run.at[i], run.at[i]->with_parameters, 0, false);
    return differ;
}

/* Libraries of one name that one run has loaded from different folders. */
static bool place_by_library(struct member_run run)
{
    bool differ = false;
    for (size_t i = 0; i < run.len; i++) {
        const struct profile_image *image = image_of(run.at[i]);
        const struct profile_image *first = image_of(run.at[i < run.old ? 0 : run.old]);
        differ |= image->first != first->first && image->run == first->run &&
                  !strcmp(image->name, first->name);
    }
    for (size_t i = 0; differ && i < run.len; i++) {
        run.at[i]->start.file = image_of(run.at[i])->is.path;
        place(run.at[i], run.at[i]->start.file, 0, false);
    }
    return differ;
}

static bool place_by_source(struct member_run run)
{
    bool all_known = true;
    for (size_t i = 0; i < run.len; i++) {
        struct match_member *member = run.at[i];
        const struct profile_function *function = member->function;
        member->start = function->inlined ? (struct source_line){"", member->frame->file,
                                                                 .declared = function->declared}
                                          : profile_function_place(member->profile, function);
        member->start.line = member->start.declared ?: member->start.line;
        all_known &= *member->start.file != 0;
    }
    for (size_t i = 0; all_known && i < run.len; i++) {
        struct match_member *member = run.at[i];
        /* In a file, only closures and inlined overloads share a name; others are copies. */
        bool is_anonymous = name_is_lambda(member->name);
        place(member, member->start.file,
              is_anonymous || member->function->inlined ? member->start.declared : 0, is_anonymous);
    }
    return all_known;
}

/* A linker keeps the order of the files, so static functions keep theirs. */
static void place_by_order(struct member_run run, struct interner *strings)
{
    size_t counts[2] = {0};
    for (size_t i = 0; i < run.len; i++) {
        /* Rust's copies of a generic function differ in their hashes, and have no fixed order. */
        const struct profile_function *function = run.at[i]->function;
        if (function->inlined || is_cold_part(run.at[i]) ||
            strcmp(function->mangled, run.at[i < run.old ? 0 : run.old]->function->mangled) != 0)
            return;
        counts[i >= run.old]++;
    }
    for (size_t i = 0; counts[0] == counts[1] && i < run.len; i++) {
        size_t rank = i % run.old;
        place(run.at[i], file_of_group(strings, run.at[i]), (uint32_t)rank, true);
        if (!*run.at[i]->start.file)
            run.at[i]->start = run.at[(i + run.old) % run.len]->start;
    }
}

static void place_group(struct member_run run, struct interner *strings)
{
    size_t counts[2] = {0};
    bool in_files = true;
    for (size_t i = 0; i < run.len; i++) {
        counts[i >= run.old] += !is_cold_part(run.at[i]);
        in_files &= image_of(run.at[i])->is.kind == IMAGE_FILE;
    }
    if (!place_by_ordinal(run, strings) && !place_by_parameters(run, strings) && in_files &&
        MAX(counts[0], counts[1]) > 1 && !place_by_library(run) && !place_by_source(run))
        place_by_order(run, strings);
}

static void match_placed(member_vec sides[2], bool scripts)
{
    placed_vec placed[2] = {0};
    for (int side = 0; side < 2; side++) {
        vec_each (member, &sides[side]) {
            member->place.function = (uint32_t)(member - sides[side].at);
            if (member->is_placed && member->is_script == scripts)
                vec_push(&placed[side], member->place);
        }
    }
    places_match(&placed[0], &placed[1], PLACES_TO_COMPARE);
    for (int side = 0; side < 2; side++) {
        vec_each (place, &placed[side])
            sides[side].at[place->function].place.identity = place->identity;
        vec_free(&placed[side]);
    }
}

void match_namesakes(member_vec sides[2], struct interner *strings)
{
    AUTO_VEC VEC(struct match_member *) compiled = {0};
    for (int side = 0; side < 2; side++) {
        vec_each (member, &sides[side]) {
            member->is_placed = member->is_script && member->frame;
            member->start = (struct source_line){"", member->is_placed ? member->place.file : "",
                                                 member->place.line};
            if (member->is_named && !member->is_script && member->frame)
                vec_push(&compiled, member);
        }
    }
    const struct profile *old = sides[0].len ? sides[0].at[0].profile : NULL;
    vec_sort_with(&compiled, in_order, (void *)old);
    for (size_t start = 0; start < compiled.len;) {
        struct member_run run = {compiled.at + start};
        for (; start < compiled.len && compiled.at[start]->group == run.at[0]->group; start++) {
            run.len++;
            run.old += compiled.at[start]->profile == old;
        }
        place_group(run, strings);
    }
    match_placed(sides, true);
    match_placed(sides, false);
}
