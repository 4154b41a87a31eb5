/* The one line about each language runtime whose functions have no names. */
#include "libsample/base/text.h"
#include "report/symbols/private.h"

static bool is_part_of(const struct runtime *runtime, const char *function)
{
    for (size_t i = 0; i < COUNT_OF(runtime->prefixes) && runtime->prefixes[i]; i++)
        if (starts_with(function, runtime->prefixes[i]))
            return true;
    return false;
}

unsigned runtimes_owner(const struct record_image *image)
{
    unsigned id =
        image->kind == IMAGE_JIT ? runtime_of_image(image->path) : runtime_of_file(image->path);
    bool interprets = image->kind == IMAGE_FILE && runtimes[id].language;
    return image->kind == IMAGE_JIT || interprets ? id : RUNTIME_UNKNOWN;
}

void runtimes_weigh(struct symbols *symbols, const struct function *function, uint64_t weight)
{
    const struct known_image *known = symbols->images.at[function->image];
    struct runtime_weight *own = &symbols->runtimes[known->runtime];
    enum image_kind kind = known->image.record.kind;
    if (kind == IMAGE_JIT && function->kind == FUNCTION_UNKNOWN)
        own->unnamed += weight;
    else if (kind == IMAGE_JIT && function->kind == FUNCTION_NAMED)
        own->named += weight;
    else if (known->runtime != RUNTIME_UNKNOWN)
        own->interpreter += weight;
    else if (kind == IMAGE_FILE)
        for (unsigned id = 0; id < RUNTIMES; id++)
            symbols->runtimes[id].interpreter +=
                is_part_of(&runtimes[id], function->mangled) ? weight : 0;
}

static double percent_of_all(const struct symbols *symbols, uint64_t weight)
{
    return symbols->weight ? 100.0 * (double)weight / (double)symbols->weight : 0;
}

bool symbols_admit_notice(struct symbols *symbols, const char *notice)
{
    /* The runtime did write its names, and the notice says what went wrong with them. */
    for (unsigned id = 0; id < RUNTIMES && starts_with(notice, "JIT names from "); id++)
        symbols->runtimes[id].explained |= symbols->runtimes[id].unnamed > 0;
    unsigned id = runtime_of_refusal(notice);
    if (id == RUNTIME_UNKNOWN)
        return true;
    struct runtime_weight *own = &symbols->runtimes[id];
    own->explained = true;
    return percent_of_all(symbols, own->named + own->unnamed) >= MUCH_UNKNOWN;
}

double runtimes_unnamed(const struct symbols *symbols, unsigned id)
{
    const struct runtime_weight *own = &symbols->runtimes[id];
    return percent_of_all(symbols, own->unnamed + (own->named ? 0 : own->interpreter));
}

char *runtimes_advice(const struct symbols *symbols, unsigned id)
{
    const struct runtime *runtime = &runtimes[id];
    const struct runtime_weight *own = &symbols->runtimes[id];
    double unnamed = percent_of_all(symbols, own->unnamed);
    double all = unnamed + percent_of_all(symbols, own->interpreter);
    /* Generated code that has names shows that the remedy has been applied. */
    if (own->explained || (unnamed < MUCH_UNKNOWN && (all < MUCH_STRIPPED || own->named)))
        return NULL;
    if (own->named)
        return must_asprintf("%.0f%% of the profile is in JIT code with no names, although its "
                             "runtime named other code. It was short-lived, was left out by the "
                             "runtime, or ran in a process that gave no names.",
                             unnamed);
    if (!runtime->language)
        return must_asprintf("%.0f%% of the profile is in JIT code with no names. To name it, %s.",
                             unnamed, runtime->remedy);
    return must_asprintf("%.0f%% of the profile is in the runtime of %s, and oprec cannot see the "
                         "script's own functions. To name them, %s.",
                         all, runtime->language, runtime->remedy);
}
