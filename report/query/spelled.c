/* Tells the specifications that a query applies which names the profile has. */
#include "report/query/private.h"

static void add_name(struct interner *names, const struct spec *spec, const char *name)
{
    if (spec_given(spec))
        intern_string(names, name);
}

/* A list of which only a part matches may have been meant as one name, which is not there. */
static void learn(struct selection *selection, enum spec_kind kind, const struct interner *names)
{
    struct spec *spec = &selection->specs.of[kind];
    for (uint32_t id = 0; id < names->items.len; id++)
        spec_learn(spec, interned(names, id));
    const char *unmatched = NULL;
    bool any = false;
    vec_each (item, &spec->items) {
        bool matches = false;
        for (uint32_t id = 0; id < names->items.len && !matches; id++)
            matches = items_match(&(string_vec){.at = item, .len = 1}, interned(names, id), false);
        unmatched = unmatched || matches ? unmatched : *item;
        any |= matches;
    }
    if (any && unmatched && spec->items.len > spec->words->len)
        selection_warn(selection,
                       "%s: was read as a list, in which '%s' matches nothing. For a comma within "
                       "a name, write \\,",
                       spec_name(kind), unmatched);
}

void selection_learn_names(struct selection *selection)
{
    const struct profile *profile = selection->profile;
    struct spec *specs = selection->specs.of;
    AUTO(interner_free) struct interner spans = {0}, tasks = {0};
    vec_each (span, &profile->spans)
        add_name(&spans, &specs[SPEC_SPAN], span->name);
    vec_each (process, &profile->processes)
        add_name(&tasks, &specs[SPEC_COMM], process->name);
    vec_each (thread, &profile->threads)
        add_name(&tasks, &specs[SPEC_COMM], thread->name);
    learn(selection, SPEC_SPAN, &spans);
    learn(selection, SPEC_COMM, &tasks);
    for (int kind = SPEC_IMAGE; kind <= SPEC_LIB_IMAGE_EXCLUDE; kind++)
        vec_each (image, &profile->images) {
            spec_learn(&specs[kind], image->is.path);
            spec_learn(&specs[kind], image->name);
        }
}
