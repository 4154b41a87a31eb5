/* Which functions of two versions of a program are the same, when their names are not enough: the
 * checkout may be in another folder, lines may have moved, and several may have one name. */
#pragma once

#include "report/model/profile.h"

struct placed_function {
    uint32_t name;         /* any number that is equal for equal names */
    const char *file;      /* it must outlive the matching */
    uint32_t line, column; /* 0 if unknown */
    bool is_anonymous;
    uint64_t samples; /* with those of its callees */
    uint32_t function;
    /* Set by places_match: equal for the same function, on either side, and below the number of
     * functions that the two have together. */
    uint32_t identity;
};

typedef VEC(struct placed_function) placed_vec;

enum place_purpose {
    /* Two runs of a merge may well be of one version, and have sampled different functions. */
    PLACES_TO_MERGE,
    /* The sides of a diff are expected to differ, and files may have been renamed. */
    PLACES_TO_COMPARE,
};

/* Functions of one side that have one name and place get one identity. Those of the old side are
 * given their places on the new. */
void places_match(placed_vec *old, placed_vec *new, enum place_purpose purpose);

static inline bool is_interpreted(const struct profile *profile,
                                  const struct profile_function *function)
{
    return profile->images.at[function->image].is.kind == IMAGE_INTERPRETED;
}

/* For each frame, the samples of the stacks that pass through it. */
uint64_t *places_frame_samples(const struct profile *profile) NEVER_NULL;
/* Fills in a function whose name has its file, as JavaScript's do. False for other names. */
bool place_by_name(const char *name, bool inlined, struct interner *strings,
                   struct placed_function *placed);
/* Fills in an interpreted function, whose image is its file. False for other code. */
bool place_by_image(const struct profile *profile, const struct profile_function *function,
                    struct interner *strings, struct placed_function *placed);

struct namesake {
    const char *name, *file;
    uint32_t line;
    uint32_t group; /* equal for those that need telling apart */
    uint32_t row;   /* for the caller */
};

typedef VEC(struct namesake) namesake_vec;

/* Adds a file to each name that needs one, as in `index [orders/views.py]`, and a line where that
 * is not enough. The new names are kept in `strings`. */
void namesakes_label(namesake_vec *namesakes, struct interner *strings);

/* Gives the frames of later runs and builds the functions that they are in earlier ones. */
void places_merge(struct profile *profile);
