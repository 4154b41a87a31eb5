#include "report/out/text/margin.h"

#include "report/symbols/source/source.h"
#include "report/view/branches.h"
#include "report/view/wording.h"

#include <inttypes.h>

enum {
    HOTTEST_COUNT = 10, /* these two say what is shown without --threshold or --include-symbols */
    HOTTEST_PERCENT = 1,
    HEADING_NAME_WIDTH = 50,
};

struct annotation {
    const struct report *report;
    double hot; /* HOTTEST_PERCENT of what the working threads did */
    struct annotator annotator;
    VEC(struct listing *) chosen;
    struct branch_table branches;
};

static const char *name_of(const struct report *report, const struct listing *listing)
{
    return shown_name(report->selection, report->print, report->names, listing->function,
                      HEADING_NAME_WIDTH);
}

static bool is_chosen(const struct annotation *annotation, const struct listing *listing)
{
    const struct report *report = annotation->report;
    const struct selection *selection = report->selection;
    const struct profile_function *function = &selection->functions.at[listing->function];
    if ((report->view->inclusive && !query_lists(&selection->query, function)) ||
        (report->view->top && annotation->chosen.len == report->view->top))
        return false;
    /* The callers at the roots of all stacks have the largest totals, and seldom any source. */
    if (report->view->inclusive && !selection->query.include_symbols.len &&
        !report->annotate->assembly &&
        !sources_chain(selection->sources, listing->image, listing->hits.at[0].offset).len &&
        !table_reaches(selection, report->view, listing->amounts, annotation->hot))
        return false;
    double threshold = report->view->threshold;
    if (threshold < 0) {
        if (selection->query.include_symbols.len || report->annotate->output_dir ||
            report->view->top || !annotation->chosen.len)
            return true;
        if (annotation->chosen.len == HOTTEST_COUNT)
            return false;
        threshold = annotation->hot;
    }
    return table_reaches(selection, report->view,
                         listing->amounts + annotation->annotator.width - selection->events.len,
                         threshold);
}

static void fill(const struct report *report, struct annotator *annotator, struct listing *listing)
{
    struct selection *selection = report->selection;
    struct error error;
    double share = amount_percent(
        listing->amounts[annotator->width - selection->events.len + selection->main_event],
        selection_main(selection)->total);
    if (report->annotate->assembly && !annotator_add_assembly(annotator, listing, &error))
        advice_add(&selection->warnings, share, "no assembly for %s: %s", name_of(report, listing),
                   error.text);
    if (!report->annotate->source || listing->is_assembly)
        return;
    annotator_add_source(annotator, listing);
    if (listing->unplaced && !listing->rows.len)
        advice_add(&selection->warnings, share, "no source lines for %s: %s",
                   selection->images.at[listing->image].is.path,
                   sources_why_no_lines(selection->sources, listing->image));
}

static void print_bytes(FILE *out, struct bytes bytes)
{
    for (size_t i = 0; i < bytes.len; i++)
        fprintf(out, "%02x ", bytes.at[i]);
    fprintf(out, "%*s\t", bytes.len < 7 ? 3 * (7 - (int)bytes.len) : 0, "");
}

static void print_jump(FILE *out, const struct jump *jump)
{
    if (!jump)
        return;
    fputs("  # taken ", out);
    if (jump->reached)
        fprintf(out, "%.1f%%, ", jump_taken_percent(jump));
    fprintf(out, "%s times", text_grouped(jump->count).text);
    if (jump->mispredicted)
        fprintf(out, ", %s mispredicted", text_grouped(jump->mispredicted).text);
}

static void print_row(const struct annotation *annotation, const struct margin *margin,
                      const struct listing *listing, const struct listing_row *row)
{
    FILE *out = margin->out;
    margin_begin(margin, row->amounts, listing->amounts);
    if (row->kind == LISTING_PLACE) {
        fputs("/* ", out);
        text_print(out, row->file);
        fprintf(out, ":%" PRIu32 " */", row->line);
    } else if (row->kind == LISTING_LINE) {
        fprintf(out, "%5" PRIu32 "  ", row->line);
        margin_text(margin, row->text ?: "(source not available)");
    } else {
        fprintf(out, "%8" PRIx64 ":\t", row->address);
        if (annotation->annotator.show_bytes)
            print_bytes(out, row->bytes);
        text_print(out, row->text);
        print_jump(out, branch_table_jump(&annotation->branches, 0, listing->image, row->address));
    }
    margin_end(margin);
}

static void print_listing(const struct annotation *annotation, const struct listing *listing)
{
    const struct report *report = annotation->report;
    const struct profile_function *function = &report->selection->functions.at[listing->function];
    const struct profile_image *image = &report->selection->images.at[listing->image];
    const struct margin margin = {report->out, report, report->print->colour};
    /* The name is there twice, as in opannotate. */
    AUTO_FREE char *name = text_printable(name_of(report, listing));
    AUTO_FREE char *where =
        text_printable(report->print->long_filenames ? image->is.path : image->name);
    fprintf(report->out, "%016" PRIx64 " <%s>: /* %s, %s ",
            listing->is_assembly ? listing->rows.at->address : function->address, name, where,
            name);
    margin_total(&margin, listing->amounts);
    fputs(" */\n", report->out);
    vec_each (row, &listing->rows)
        print_row(annotation, &margin, listing, row);
    if (listing->unplaced) {
        margin_begin(&margin, listing->unplaced, listing->amounts);
        fputs("(no location information)", report->out);
        margin_end(&margin);
    }
    fputc('\n', report->out);
}

static bool annotate(struct annotation *annotation, struct error *error)
{
    const struct report *report = annotation->report;
    struct annotator *annotator = &annotation->annotator;
    vec_each (listing, &annotator->listings) {
        if (is_chosen(annotation, listing)) {
            fill(report, annotator, listing);
            vec_push(&annotation->chosen, listing);
        }
    }
    sources_end_progress(report->selection->sources);
    if (report->annotate->output_dir)
        return copies_write(report, annotator, error);
    if (!report->print->no_header) {
        text_header(report);
        if (report->view->inclusive)
            fputs("Columns: own samples and %, then the total with what is called\n", report->out);
        fputc('\n', report->out);
    }
    vec_each (listing, &annotation->chosen)
        print_listing(annotation, *listing);
    size_t left_out = annotator->listings.len - annotation->chosen.len;
    if (left_out && !report->print->no_header)
        fprintf(report->out,
                "Functions left out: %zu. Choose with --include-symbols, --threshold or --top.\n",
                left_out);
    return true;
}

bool annotate_write(const struct report *report, struct error *error)
{
    struct selection *selection = report->selection;
    struct annotation annotation = {report, HOTTEST_PERCENT * working_share(selection)};
    annotator_build(&annotation.annotator, selection, report->annotate, report->view->inclusive);
    branch_table_build(&annotation.branches, selection, 0);
    bool done =
        annotator_parse_params(&annotation.annotator, error) && annotate(&annotation, error);
    branch_table_free(&annotation.branches);
    annotator_free(&annotation.annotator);
    vec_free(&annotation.chosen);
    return done;
}
