/* Pictures of a profile: --format=html and --format=svg. */
#pragma once

#include "report/model/profile.h"
#include "report/model/request.h"
#include "report/view/diff.h"

#include <stdio.h>

struct picture {
    const struct request *request;
    struct profile *profile;
    const struct profile *old; /* with `diff`; both are NULL unless two profiles are compared */
    const struct diff *diff;
};

/* What each needs the loader to keep. A comparison needs only what its diff does. */
enum {
    HTML_KEEP = KEEP_THREAD | KEEP_TIMELINE | KEEP_LINES | KEEP_INLINES,
    SVG_KEEP = 0,
};

/* Failures to write show in ferror(out). */
void html_write(FILE *out, const struct picture *picture);
void svg_write(FILE *out, const struct picture *picture);

/* The command that was recorded, or else the input's name. Untrusted. */
char *picture_title(const struct picture *picture) NEVER_NULL;
/* Appends copies of the warnings. In a diff, one that only one side has says which. Untrusted. */
void picture_warnings(const struct picture *picture, string_vec *warnings);
