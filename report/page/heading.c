#include "report/page/page.h"

/* The command that all the selected runs share; else the first input, and how many runs follow. */
static char *profile_title(const struct profile *profile)
{
    const struct profile_run *first = NULL;
    size_t others = 0;
    bool alike = true;
    vec_each (run, &profile->runs) {
        if (!run->selected)
            continue;
        others += first != NULL;
        first = first ? first : run;
        alike &= !strcmp(pairs_get(&run->meta, "command"), pairs_get(&first->meta, "command"));
    }
    if (!first)
        return xstrdup("Empty recording");
    const char *command = pairs_get(&first->meta, "command");
    if (alike && *command)
        return xstrdup(command);
    if (!others)
        return xstrdup(first->input);
    return xasprintf("%s and %zu more run%s", first->input, others, others == 1 ? "" : "s");
}

char *picture_title(const struct picture *picture)
{
    AUTO_FREE char *new = profile_title(picture->profile);
    if (!picture->old)
        return xstrdup(new);
    AUTO_FREE char *old = profile_title(picture->old);
    return strcmp(old, new) ? xasprintf("%s → %s", old, new) : xasprintf("%s, old → new", new);
}

void picture_warnings(const struct picture *picture, string_vec *warnings)
{
    vec_each (warning, &picture->profile->warnings) {
        bool one_sided = picture->old && !profile_has_warning(picture->old, *warning);
        vec_push(warnings, xasprintf("%s%s", one_sided ? "New: " : "", *warning));
    }
    if (!picture->old)
        return;
    vec_each (warning, &picture->old->warnings) {
        if (!profile_has_warning(picture->profile, *warning))
            vec_push(warnings, xasprintf("Old: %s", *warning));
    }
}
