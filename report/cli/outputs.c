#include "report/cli/outputs.h"

#include "libsample/base/text.h"
#include "report/model/loader.h"
#include "report/view/diff/diff.h"
#include "report/view/memory/accounts.h"

#include <errno.h>

/* The recordings of a report, or of one side of a diff, and what the query picks from them. */
struct loaded {
    struct load_options options;
    struct query query;
    struct loader *loader;
    struct selection selection;
    uint8_t *named; /* for the query */
};

static void loaded_begin(struct loaded *side, const struct request *request,
                         const struct operands *operands)
{
    *side = (struct loaded){request->load, request->query};
    side->query.operands = operands;
    query_prepare_load(&side->query, &side->options);
    side->loader = loader_new(&side->options, operands);
}

static bool loaded_select(struct loaded *side, struct error *error)
{
    selection_build(&side->selection, loader_profile(side->loader), &side->query);
    selection_advise(&side->selection);
    return selection_check(&side->selection, error);
}

static void loaded_free(struct loaded *side)
{
    selection_free(&side->selection);
    loader_free(side->loader);
    free(side->named);
}

static void name_rows(struct loaded *old, struct loaded *new)
{
    if (!new->query.include_symbols.len && !new->query.exclude_symbols.len)
        return;
    struct loaded *sides[] = {old, new};
    AUTO_FREE struct selection *all = must_calloc(2, sizeof *all);
    for (int side = 0; side < 2; side++) {
        struct query query = sides[side]->query;
        query.include_symbols = query.exclude_symbols = (string_vec){0};
        selection_build(&all[side], loader_profile(sides[side]->loader), &query);
    }
    uint8_t *named[2];
    diff_name_rows(&new->query, (const struct selection *[]){&all[0], &all[1]}, named);
    for (int side = 0; side < 2; side++) {
        sides[side]->query.named = sides[side]->named = named[side];
        selection_free(&all[side]);
    }
}

static uint32_t event_of(struct loaded *side, enum memory_event event)
{
    return loader_profile(side->loader)->memory.events[event];
}

static enum memory_event peak_of(struct loaded *side)
{
    return accounts_peak(loader_profile(side->loader), &side->query);
}

/* A diff of --memory is of pages if either side needs them, and both have them. */
static void pair_peaks(struct loaded *old, struct loaded *new)
{
    bool by_pages = event_of(old, RESIDENT_PEAK) != NO_ID &&
                    event_of(new, RESIDENT_PEAK) != NO_ID &&
                    (peak_of(old) == RESIDENT_PEAK || peak_of(new) == RESIDENT_PEAK);
    old->query.event = event_of(old, by_pages ? RESIDENT_PEAK : HEAP_PEAK);
    new->query.event = event_of(new, by_pages ? RESIDENT_PEAK : HEAP_PEAK);
}

/* A format that can hold all five events opens on the peak. The others have only that. */
static bool select_peak(struct loaded *side, const struct request *request, struct error *error)
{
    uint32_t peak = event_of(side, peak_of(side));
    bool has_all = needs_of(request)->traits & HOLDS_EVENTS;
    side->query.event = has_all ? NO_ID : peak;
    selection_build(&side->selection, loader_profile(side->loader), &side->query);
    if (has_all && peak != NO_ID)
        side->selection.main_event = peak;
    selection_advise(&side->selection);
    return selection_check(&side->selection, error);
}

static bool load(struct loaded *old, struct loaded *new, const struct request *request,
                 struct error *error)
{
    loaded_begin(new, request, &request->operands);
    bool picks_peak =
        request->load.keep & ONLY_MEMORY && (request->diff || request->format->form == AS_STACKS);
    if (!request->diff)
        return loader_read(new->loader, error) &&
               (picks_peak ? select_peak(new, request, error) : loaded_select(new, error));
    loaded_begin(old, request, &request->old);
    if (!loader_read_pair(old->loader, new->loader, error))
        return false;
    diff_pick_event(
        (const struct profile *[]){loader_profile(old->loader), loader_profile(new->loader)},
        (struct query *[]){&old->query, &new->query});
    if (picks_peak)
        pair_peaks(old, new);
    name_rows(old, new);
    return (loaded_select(new, error) || error_prefix(error, "the new side")) &&
           (loaded_select(old, error) || error_prefix(error, "the old side"));
}

static bool check_stacks(struct selection *selection, unsigned traits, struct error *error)
{
    if (selection_has_stacks(selection) || !selection->cells.len)
        return true;
    if (traits & NEEDS_STACKS)
        return error_set(error, ENODATA,
                         "the recording has no call stacks; record with 'oprec -g', or see "
                         "'oprep --symbols'");
    if (traits & WANTS_STACKS || selection->hides || selection->query.focus ||
        selection->query.ignore)
        selection_warn(selection,
                       "the recording has no call stacks, so only the functions that "
                       "samples fell in are known; record with 'oprec -g' to see callers");
    return true;
}

/* Some views and outputs look up more than the loader did. */
static void gather_warnings(const struct report *report)
{
    if (!report->old)
        selection_warn_of_names(report->selection);
}

static bool write_report(struct report report, const struct request *request, struct error *error)
{
    const struct view_entry *view = request->view_entry;
    enum form form = request->format->form;
    enum audience audience = form == AS_JSON ? FOR_JSON : form == AS_CSV ? FOR_CSV : FOR_PEOPLE;
    AUTO(table_free)
    struct table table = {report.selection, report.view, report.print, report.names,
                          audience,         report.old,  report.diff};
    if (view->table && form != AS_STACKS) {
        table_build(&table, report.diff ? view_diff : view->table);
        report.table = &table;
        gather_warnings(&report);
    }
    bool written = (view->write ?: request->format->write)(&report, error);
    gather_warnings(&report);
    return written;
}

/* Most formats for other programs have no header that could say this. */
static void note_pause(const struct selection *selection, const char *side, string_vec *notes)
{
    uint64_t paused = selection->tallies[TALLY_PAUSED_NS];
    if (paused)
        vec_push(notes, must_asprintf("the %srecording was paused for %s, in which nothing was "
                                      "recorded",
                                      side, text_duration(paused).text));
}

bool outputs_write(FILE *out, const struct request *request, struct outcome *outcome,
                   struct error *error)
{
    if (request->view_entry->run)
        return request->view_entry->run(out, request, &outcome->warnings, error);

    const struct needs *needs = needs_of(request);
    AUTO(loaded_free) struct loaded old = {0}, new = {0};
    if (!load(&old, &new, request, error))
        return false;

    struct selection *selection = &new.selection;
    AUTO(short_names_free) struct short_names names = {SHORT_NAME_WIDTH};
    struct report report = {out,  &request->view, &request->print, &request->annotate,
                            NULL, selection,      .names = &names};

    AUTO(diff_free) struct diff diff = {0};
    if (request->diff) {
        report.old = &old.selection;
        report.diff = &diff;
        if (!diff_build(&diff, report.old, selection, &request->view, request->gate.percent,
                        error) ||
            !diff_check_sides(&diff, report.old, selection, error))
            return false;
        outcome->gate = gate_check(&diff, report.old, selection, &request->gate, &outcome->why);
    } else if (needs->mode & MODE_ONE_EVENT && !(needs->traits & IS_DIAGNOSIS)) {
        selection_warn_of_other_events(selection, selection->main_event);
    }

    bool written =
        (request->diff ||
         check_stacks(selection, needs->traits | (request->view.inclusive ? NEEDS_STACKS : 0),
                      error)) &&
        write_report(report, request, error);
    bool has_warnings = request->format->form == AS_JSON ||
                        (needs->traits & IS_DIAGNOSIS && request->format->form != AS_CSV &&
                         !request->print.no_header);
    if (written && !has_warnings)
        vec_each (warning, &selection->warnings)
            vec_push(&outcome->warnings, must_strdup(warning->text));
    if (written && request->format->form & (AS_CSV | AS_STACKS)) {
        note_pause(&old.selection, "old ", &outcome->notes);
        note_pause(selection, request->diff ? "new " : "", &outcome->notes);
    }
    string_vec_append(&outcome->notes, &selection->hints);
    if (request->verbose)
        string_vec_append(&outcome->notes, &selection->details);
    return written;
}

void outcome_free(struct outcome *outcome)
{
    string_vec_free(&outcome->warnings);
    string_vec_free(&outcome->notes);
    free(outcome->why);
}
