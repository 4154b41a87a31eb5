#include "report/out/page/flame.h"

/* The command that all the selected runs share; else the first input, and how many runs follow. */
static char *profile_title(const struct selection *selection)
{
    const struct profile_run *first = selection->shown_runs.at;
    if (!first)
        return must_strdup("Empty recording");
    const char *command = pairs_get(&first->meta, "command");
    size_t others = selection->shown_runs.len - 1;
    bool alike = true;
    vec_each (run, &selection->shown_runs)
        alike &= !strcmp(pairs_get(&run->meta, "command"), command);
    if (alike && *command)
        return must_strdup(command);
    if (!others)
        return must_strdup(first->input);
    return must_asprintf("%s and %zu more run%s", first->input, others, others == 1 ? "" : "s");
}

char *picture_title(const struct report *report)
{
    AUTO_FREE char *new = profile_title(report->selection);
    if (!report->old)
        return must_strdup(new);
    AUTO_FREE char *old = profile_title(report->old);
    return strcmp(old, new) ? must_asprintf("%s → %s", old, new)
                            : must_asprintf("%s, old → new", new);
}
