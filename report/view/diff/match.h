/* The steps of match_functions. Names sort the functions into groups, and then places tell the
 * namesakes in a group apart. */
#pragma once

#include "report/model/places.h"
#include "report/view/diff/diff.h"

/* A function of one side. */
struct match_member {
    const struct profile_function *function;
    const struct profile *profile;
    const struct profile_frame *frame; /* any of its own; NULL if a merge has left it none */
    const char *name;                  /* for its row */
    const char *with_parameters;       /* for its label, if it is a placed Java method */
    uint32_t group;
    bool is_whole;  /* it counts with all of its image */
    bool is_named;  /* it matches by its name, and not by its image or address */
    bool is_script; /* it has a file and line in any case; all such are one group */
    bool is_placed; /* the identity of `place` tells it from others of its group */
    struct placed_function place;
    struct source_line start; /* for its label, if it is placed */
};

typedef VEC(struct match_member) member_vec;

/* Takes the old side's functions and the new side's. `strings` has numbered the groups. */
void match_namesakes(member_vec sides[2], struct interner *strings);
