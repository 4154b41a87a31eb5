#include "report/outputs.h"

#include "libsample/format/dump.h"
#include "report/annotate/annotate.h"
#include "report/export/archive.h"
#include "report/export/jsonl.h"
#include "report/export/pprof.h"
#include "report/model/input.h"
#include "report/model/loader.h"
#include "report/out/out.h"
#include "report/page/page.h"
#include "report/source/source.h"
#include "report/view/verdict.h"

#include <errno.h>

static unsigned keep_for(const struct request *request)
{
    switch (request->format) {
    case FORMAT_FOLDED:
        return 0;
    case FORMAT_SVG:
        return SVG_KEEP;
    case FORMAT_HTML:
        return request->diff ? KEEP_LINES : HTML_KEEP;
    case FORMAT_PPROF:
        return PPROF_KEEP;
    case FORMAT_JSONL:
        return JSONL_KEEP;
    default:
        break;
    }
    if (request->view == VIEW_ANNOTATE)
        return ANNOTATE_KEEP;
    if (request->view == VIEW_CALLGRAPH || request->view == VIEW_TREE)
        return 0;
    bool lines =
        request->view == VIEW_LINES || (request->view == VIEW_DETAILS && request->debug_info);
    return KEEP_LEAVES | (lines ? KEEP_LINES : 0);
}

static void auto_loader_free(struct loader **loader)
{
    loader_free(*loader);
}

static bool check_stacks(struct profile *profile, const struct request *request,
                         struct error *error)
{
    if (profile_has_stacks(profile) || !profile->cells.len)
        return true;
    if (request->view == VIEW_CALLGRAPH || request->view == VIEW_TREE)
        return error_set(error, ENODATA,
                         "the recording has no call stacks; record with 'oprec -g', or see "
                         "'oprep --symbols'");
    if (request->focus || request->ignore || request->format == FORMAT_FOLDED ||
        request->format == FORMAT_SVG)
        profile_warn(profile, "the recording has no call stacks, so only the functions that "
                              "samples fell in are known; record with 'oprec -g' to see callers");
    return true;
}

static void write_text(FILE *out, const struct profile *profile, const struct request *request)
{
    if (!request->no_header || request->view == VIEW_HEADER)
        text_header(out, profile, request->view == VIEW_HEADER);
    if (!profile->cells.len || request->view == VIEW_HEADER)
        return;
    if (request->view == VIEW_SUMMARY)
        text_summary(out, profile, request);
    else if (request->view == VIEW_CALLGRAPH)
        text_callgraph(out, profile, request);
    else if (request->view == VIEW_TREE)
        text_tree(out, profile, request);
    else
        text_symbols(out, profile, request);
}

static bool write_format(FILE *out, struct profile *profile, const struct request *request,
                         struct comparison comparison, struct error *error)
{
    struct picture picture = {request, profile, comparison.old, comparison.diff};
    switch (request->format) {
    case FORMAT_JSON:
        json_write(out, profile, request, comparison);
        return true;
    case FORMAT_CSV:
        csv_write(out, profile, request, comparison);
        return true;
    case FORMAT_FOLDED:
        folded_write(out, profile, request);
        return true;
    case FORMAT_SVG:
        svg_write(out, &picture);
        return true;
    case FORMAT_HTML:
        html_write(out, &picture);
        return true;
    case FORMAT_PPROF:
        return pprof_write(out, profile, request, error);
    case FORMAT_JSONL:
        return jsonl_write(out, profile, request, error);
    case FORMAT_TEXT:
        break;
    }
    if (request->view == VIEW_ANNOTATE)
        return annotate_write(out, profile, request, error);
    if (comparison.diff)
        text_diff(out, profile, request, comparison);
    else
        write_text(out, profile, request);
    return true;
}

static bool write_profile(FILE *out, struct profile *profile, const struct request *request,
                          struct comparison comparison, struct outcome *outcome,
                          struct error *error)
{
    bool written = check_stacks(profile, request, error) &&
                   write_format(out, profile, request, comparison, error);
    /* Some outputs look up more than the loader did. */
    profile_warn_of_each(profile, sources_warnings(profile->sources));
    profile_warn_of_each(profile, symbols_warnings(profile->symbols));
    if (written && request->format != FORMAT_JSON)
        vec_each (warning, &profile->warnings)
            vec_push(&outcome->warnings, xstrdup(*warning));
    return written;
}

static bool write_diff(FILE *out, struct profile *profile, const struct request *request,
                       struct outcome *outcome, struct error *error)
{
    AUTO(auto_loader_free)
    struct loader *loader = loader_new(request, &request->old, keep_for(request));
    if (!loader_read(loader, error))
        return error_prefix(error, "the old side");
    const struct profile *old = loader_profile(loader);
    AUTO(diff_free) struct diff diff;
    if (!diff_build(&diff, old, profile, request, error))
        return false;

    verdict_warn(&diff, old, profile);
    if (request->fail_above >= 0)
        outcome->gate = verdict_gate(&diff, request->fail_above);
    return write_profile(out, profile, request, (struct comparison){old, &diff}, outcome, error);
}

static bool write_dump(FILE *out, const struct request *request, struct outcome *outcome,
                       struct error *error)
{
    struct symbols *symbols = request_symbols(request);
    bool read = true;
    vec_each (path, &request->selection.inputs) {
        struct dump dump = dump_to(out);
        struct reader_faults faults;
        read = read && input_stream(*path, symbols_search(symbols), &dump.sink, &faults, error);
        if (read)
            input_warn_of_faults(input_name(*path), &faults, &outcome->warnings);
    }
    symbols_free(symbols);
    return read;
}

bool outputs_write(FILE *out, const struct request *request, struct outcome *outcome,
                   struct error *error)
{
    if (request->view == VIEW_DUMP)
        return write_dump(out, request, outcome, error);
    if (request->view == VIEW_ARCHIVE)
        return archive_write(out, request, &outcome->warnings, error);
    AUTO(auto_loader_free)
    struct loader *loader = loader_new(request, &request->selection, keep_for(request));
    if (!loader_read(loader, error))
        return false;
    struct profile *profile = loader_profile(loader);
    if (request->diff)
        return write_diff(out, profile, request, outcome, error);
    return write_profile(out, profile, request, (struct comparison){0}, outcome, error);
}

void outcome_free(struct outcome *outcome)
{
    string_vec_free(&outcome->warnings);
    free(outcome->gate);
}
