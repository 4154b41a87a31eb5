#include "report/model/profile.h"

#include "libsample/base/text.h"
#include "report/symbols/source/source.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

const char *pairs_get(const pair_vec *pairs, const char *key)
{
    vec_each (pair, pairs)
        if (strcmp(pair->key, key) == 0)
            return pair->value;
    return "";
}

bool selection_has_stacks(const struct selection *profile)
{
    vec_each (event, &profile->events)
        if (event->is.flags & EVENT_STACKS)
            return true;
    return false;
}

double selection_whole_stacks(const struct selection *profile)
{
    double all = 0;
    for (size_t cut = 0; cut < COUNT_OF(profile->cuts); cut++)
        all += (double)profile->cuts[cut];
    return all > 0 ? floor(1000 * (double)profile->cuts[CUT_NONE] / all) / 10 : 100;
}

const char *selection_application(const struct selection *profile, uint32_t process,
                                  bool whole_path)
{
    const struct profile_process *row = &profile->processes.at[process];
    if (row->image == NO_ID)
        return row->name;
    const struct profile_image *image = &profile->images.at[profile->images.at[row->image].first];
    return whole_path ? image->is.path : image->name;
}

struct source_line selection_function_start(const struct selection *profile,
                                            const struct profile_function *function)
{
    return function->size
               ? sources_function_start(profile->sources, function->home, function->offset)
               : (struct source_line){"", ""};
}

const char *selection_short_name(const struct selection *profile, struct short_names *names,
                                 uint32_t function)
{
    const struct profile_function *is = &profile->functions.at[function];
    uint32_t line = 0;
    if (name_is_lambda(is->name) && is->inlined) {
        line = is->declared;
    } else if (name_is_lambda(is->name) && is->size) {
        struct source_line start = selection_function_start(profile, is);
        line = start.declared ?: start.line;
    }
    return short_name(names, is->name, is->copy, line);
}

bool selection_has_warning(const struct selection *profile, const char *text)
{
    vec_each (known, &profile->warnings)
        if (strcmp(*known, text) == 0)
            return true;
    return false;
}

void selection_warn(struct selection *profile, const char *format, ...)
{
    char text[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (!selection_has_warning(profile, text))
        vec_push(&profile->warnings, must_strdup(text));
}

void selection_explain(struct selection *profile, const char *text)
{
    vec_each (known, &profile->details)
        if (strcmp(*known, text) == 0)
            return;
    vec_push(&profile->details, must_strdup(text));
}

void selection_warn_of_each(struct selection *profile, const string_vec *warnings)
{
    vec_each (warning, warnings)
        selection_warn(profile, "%s", *warning);
}

void selection_warn_of_other_events(struct selection *profile, uint32_t shown)
{
    AUTO(buffer_free) struct buffer others = {0};
    for (uint32_t id = 0; id < profile->events.len; id++) {
        const struct profile_event *event = &profile->events.at[id];
        bool included = event->in_wall && profile->events.at[shown].is_wall;
        if (id != shown && !included && (event->total.samples || id < shown))
            buffer_printf(&others, "%s%s (%s sample%s)", others.len ? ", " : "", event->is.name,
                          text_grouped(event->total.samples).text,
                          event->total.samples == 1 ? "" : "s");
    }
    if (others.len)
        selection_warn(profile, "only %s is shown, and not %s; pick an event with event:NAME",
                       profile->events.at[shown].is.name, buffer_text(&others));
}
