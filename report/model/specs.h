/* Tests values against profile specifications, and remembers what it was offered, so that a
 * specification that matches nothing can be answered with what the recordings hold. */
#pragma once

#include "libsample/base/buffer.h"
#include "libsample/base/intern.h"
#include "report/model/options.h"

struct profile_image;

struct number_range {
    uint64_t low, high;
};

/* One kind of specification. */
struct spec {
    const string_vec *words;         /* as they were typed, after the colon */
    string_vec names;                /* for each word: the recorded name that it spells, or NULL */
    string_vec items;                /* those names, and what the other words list */
    VEC(struct number_range) ranges; /* the items, if they are numbers */
    bool matched;
    struct interner offered; /* the first few */
};

struct specs {
    struct spec of[SPEC_KINDS];
};

bool spec_is_numeric(enum spec_kind kind);
/* N or N-M. */
MUST_CHECK bool spec_parse_range(const char *text, struct number_range *range, struct error *error);

/* Appends the trimmed, non-empty items of a list. A comma after a backslash is part of an item.
 * With `nests`, so is one inside brackets, as in f(int, int). */
void spec_split(const char *word, bool nests, string_vec *items);

void specs_init(struct specs *specs, const struct operands *operands);
void specs_free(struct specs *specs);

static inline bool spec_given(const struct spec *spec)
{
    return spec->words->len > 0;
}

/* A word that spells a recorded name, as reports print it, means that name alone: it is then no
 * list and no glob. Tell of every name that is known before any is tested. */
void spec_learn(struct spec *spec, const char *name);

/* Whether the text is one of the items, or fits one as a glob. */
bool items_match(const string_vec *items, const char *text, bool any_case);

/* Each is true if the specification was not given, or matches. */
bool spec_passes_number(struct spec *spec, uint64_t number);
bool spec_passes_name(struct spec *spec, const char *name, bool any_case);
/* By whole path, by its last parts, or by the file that an item names here. */
bool spec_passes_image(struct spec *spec, const struct profile_image *image);
/* Items with one key are alternatives; every key must match. KEY alone is KEY=*. */
bool spec_passes_labels(struct spec *spec, const struct record_pair *labels, size_t count);

void spec_offer(struct spec *spec, const char *value);
/* Appends "a, b, c", or "none". */
void spec_list_offered(const struct spec *spec, struct buffer *text);
