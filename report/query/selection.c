#include "report/query/selection.h"

#include "libsample/base/text.h"
#include "report/model/named.h"

#include <math.h>

void selection_free(struct selection *selection)
{
    if (selection->reshaped) {
        vec_free(&selection->frames);
        vec_free(&selection->stacks);
    }
    vec_free(&selection->shown_runs);
    vec_free(&selection->events);
    vec_free(&selection->contexts);
    vec_free(&selection->cells);
    vec_free(&selection->timed);
    vec_free(&selection->wakers);
    vec_free(&selection->shows_span);
    vec_free(&selection->branches);
    vec_free(&selection->accesses);
    memory_reading_free(&selection->memory);
    free(selection->path_rests_on);
    advice_vec_free(&selection->warnings);
    string_vec_free(&selection->details);
    string_vec_free(&selection->hints);
    specs_free(&selection->specs);
    *selection = (struct selection){0};
}

const char *selection_meta(const struct selection *selection, const char *key)
{
    vec_each (run, &selection->shown_runs)
        if (*pairs_get(&run->meta, key))
            return pairs_get(&run->meta, key);
    return "";
}

void selection_order_in_time(struct selection *selection)
{
    vec_each (entry, &selection->timed) {
        uint32_t process = selection->contexts.at[selection->cells.at[entry->sum].context].process;
        entry->time +=
            selection->runs.at[selection->processes.at[process].run].started - selection->origin;
    }
    vec_sort(&selection->timed, timed_by_time);
}

bool selection_has_stacks(const struct selection *selection)
{
    vec_each (event, &selection->events)
        if (event->is.flags & EVENT_STACKS)
            return true;
    return false;
}

double selection_whole_stacks(const struct selection *selection)
{
    double all = 0;
    for (size_t cut = 0; cut < COUNT_OF(selection->cuts); cut++)
        all += (double)selection->cuts[cut];
    return all > 0 ? floor(1000 * (double)selection->cuts[CUT_NONE] / all) / 10 : 100;
}

const char *selection_application(const struct selection *selection, uint32_t process,
                                  bool whole_path)
{
    const struct profile_process *row = &selection->processes.at[process];
    if (row->image == NO_ID)
        return row->name;
    const struct profile_image *image =
        &selection->images.at[selection->images.at[row->image].first];
    return whole_path ? image->is.path : image->name;
}

const char *selection_short_name(const struct selection *selection, struct short_names *names,
                                 uint32_t function)
{
    const struct profile_function *is = &selection->functions.at[function];
    return short_name(names, is->label, is->copy, lambda_line(selection->profile, is));
}

string_vec selection_shown_warnings(const struct selection *selection)
{
    const advice_vec *all = &selection->warnings;
    size_t count = warnings_shown(all->len, selection->profile->options);
    string_vec shown = {0};
    for (size_t i = 0; i < count; i++)
        if (i + 1 == count && count < all->len)
            string_vec_printf(&shown, "%s (oprep -V shows %zu more)", all->at[i].text,
                              all->len - count);
        else
            vec_push(&shown, must_strdup(all->at[i].text));
    return shown;
}

void selection_warn_of_other_events(struct selection *selection, uint32_t shown)
{
    AUTO(buffer_free) struct buffer others = {0};
    for (uint32_t id = 0; id < selection->events.len; id++) {
        const struct profile_event *event = &selection->events.at[id];
        bool included = event->in_wall && selection->events.at[shown].is_wall;
        if (id != shown && !included && (event->total.samples || id < shown))
            buffer_printf(&others, "%s%s (%s)", others.len ? ", " : "", event->is.name,
                          text_counted(event->total.samples, "sample").text);
    }
    if (others.len)
        selection_warn(selection, "only %s is shown, and not %s; pick an event with event:NAME",
                       selection->events.at[shown].is.name, buffer_text(&others));
}

bool waits_prevail(const struct selection *selection)
{
    double balance = 0;
    vec_each (cell, &selection->cells) {
        const struct profile_context *context = &selection->contexts.at[cell->context];
        if (context->event == selection->main_event && !context->idle)
            balance += (cell->wait == NO_ID ? -1 : 1) * (double)cell->amount.weight;
    }
    return balance > 0;
}
