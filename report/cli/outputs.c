#include "report/cli/outputs.h"

#include "report/model/loader.h"
#include "report/symbols/source/source.h"
#include "report/view/diff/diff.h"

#include <errno.h>

static void auto_loader_free(struct loader **loader)
{
    loader_free(*loader);
}

static void auto_timed_free(struct timed_sink **sink)
{
    if (*sink)
        (*sink)->destroy(*sink);
}

static bool check_stacks(struct selection *selection, unsigned traits, struct error *error)
{
    if (selection_has_stacks(selection) || !selection->cells.len)
        return true;
    if (traits & NEEDS_STACKS)
        return error_set(error, ENODATA,
                         "the recording has no call stacks; record with 'oprec -g', or see "
                         "'oprep --symbols'");
    if (traits & WANTS_STACKS || selection->hides || selection->options->filters.focus ||
        selection->options->filters.ignore)
        selection_warn(selection,
                       "the recording has no call stacks, so only the functions that "
                       "samples fell in are known; record with 'oprec -g' to see callers");
    return true;
}

static bool write_report(const struct report *report, const struct request *request,
                         struct error *error)
{
    const struct view_entry *view = request->view_entry;
    report_writer *write = request->format->write ?: view->write;
    if (write)
        return write(report, error);
    if (!request->print.no_header)
        text_header(report);
    if (report->diff)
        text_diff(report);
    else if (report->selection->cells.len)
        view->table(report);
    return true;
}

bool outputs_write(FILE *out, const struct request *request, struct outcome *outcome,
                   struct error *error)
{
    if (request->view_entry->run)
        return request->view_entry->run(out, request, &outcome->warnings, error);

    const struct needs *needs = needs_of(request);
    AUTO(auto_timed_free)
    struct timed_sink *timed = needs->timed && !request->diff ? needs->timed() : NULL;
    AUTO(auto_loader_free)
    struct loader *loader = loader_new(&request->load, &request->operands, timed);
    AUTO(auto_loader_free)
    struct loader *old = request->diff ? loader_new(&request->load, &request->old, NULL) : NULL;
    if (!(old ? loader_read_pair(old, loader, error) : loader_read(loader, error)))
        return false;
    struct selection *selection = loader_profile(loader);
    AUTO(short_names_free) struct short_names names = {SHORT_NAME_WIDTH};
    struct report report = {
        out,       &request->view, &request->print, &request->annotate, request->view_entry->rows,
        selection, timed,          .names = &names};

    AUTO(diff_free) struct diff diff = {0};
    if (old) {
        report.old = loader_profile(old);
        report.diff = &diff;
        report.rows = rows_of_diff;
        if (!diff_build(&diff, report.old, selection, &request->view, request->gate.percent,
                        error) ||
            !diff_check_sides(&diff, report.old, selection, error))
            return false;
        outcome->gate = gate_check(&diff, report.old, selection, &request->gate, &outcome->why);
    } else if (selection->keep & ONE_EVENT) {
        selection_warn_of_other_events(selection, selection->main_event);
    }

    bool written =
        (old ||
         check_stacks(selection, needs->traits | (request->view.inclusive ? NEEDS_STACKS : 0),
                      error)) &&
        write_report(&report, request, error);
    /* Some outputs look up more than the loader did. */
    if (!old) {
        selection_warn_of_each(selection, sources_warnings(selection->sources));
        selection_warn_of_each(selection, symbols_warnings(selection->symbols));
    }
    if (written && request->format->form != AS_JSON)
        vec_each (warning, &selection->warnings)
            vec_push(&outcome->warnings, must_strdup(*warning));
    vec_each (hint, &selection->hints)
        vec_push(&outcome->notes, must_strdup(*hint));
    vec_each (detail, &selection->details)
        if (request->verbose)
            vec_push(&outcome->notes, must_strdup(*detail));
    return written;
}

void outcome_free(struct outcome *outcome)
{
    string_vec_free(&outcome->warnings);
    string_vec_free(&outcome->notes);
    free(outcome->why);
}
