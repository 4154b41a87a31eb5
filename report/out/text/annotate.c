#include "report/out/report.h"

#include "libsample/base/buffer.h"
#include "libsample/base/text.h"
#include "report/out/text/copies.h"
#include "report/out/text/margin.h"
#include "report/symbols/source/source.h"
#include "report/view/annotate/listing.h"
#include "report/view/branches.h"
#include "report/view/wording.h"

#include <inttypes.h>

/* What "the hottest" means without --threshold or --include-symbols. */
enum {
    HOTTEST_COUNT = 10,
    HOTTEST_PERCENT = 1,
};

enum {
    HEADING_NAME_WIDTH = 50
};

struct annotation {
    struct margin margin;
    struct selection *selection;
    const struct report *report;
    struct annotator *annotator;
    double hot;            /* HOTTEST_PERCENT of what the working threads did */
    struct buffer options; /* for the disassembler */
    bool show_bytes;
    listing_vec chosen;
    size_t left_out;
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
    const struct selection *selection = annotation->selection;
    const struct profile_function *function = &selection->functions.at[listing->function];
    if (!query_lists(&selection->query, function) ||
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
        if (report->selection->query.include_symbols.len || report->annotate->output_dir ||
            report->view->top || !annotation->chosen.len)
            return true;
        if (annotation->chosen.len == HOTTEST_COUNT)
            return false;
        threshold = annotation->hot;
    }
    return table_reaches(annotation->selection, report->view,
                         listing->amounts + annotation->annotator->width - selection->events.len,
                         threshold);
}

static void fill(struct annotation *annotation, struct listing *listing)
{
    struct selection *selection = annotation->selection;
    const char *options = annotation->options.len ? buffer_text(&annotation->options) : NULL;
    struct error error;
    if (annotation->report->annotate->assembly &&
        !annotator_add_assembly(annotation->annotator, listing, options, &error))
        selection_warn(selection, "no assembly for %s: %s", name_of(annotation->report, listing),
                       error.text);
    if (!annotation->report->annotate->source || listing->instructions.len)
        return;
    annotator_add_source(annotation->annotator, listing);
    if (listing->unplaced && !listing->lines.len)
        selection_warn(selection, "no source lines for %s: %s",
                       selection->images.at[listing->image].is.path,
                       sources_why_no_lines(selection->sources, listing->image));
}

static void print_place(const struct margin *margin, const struct listing_line *line)
{
    margin_begin(margin, NULL, NULL);
    fputs("/* ", margin->out);
    text_print(margin->out, line->file);
    fprintf(margin->out, ":%" PRIu32 " */", line->line);
    margin_end(margin);
}

static void print_line(const struct margin *margin, const struct listing_line *line,
                       const struct amount *amounts, const struct amount *function)
{
    margin_begin(margin, amounts, function);
    fprintf(margin->out, "%5" PRIu32 "  ", line->line);
    margin_text(margin, line->text ? line->text : "(source not available)");
    margin_end(margin);
}

static void print_source(const struct margin *margin, const struct listing *listing)
{
    vec_each (line, &listing->lines) {
        if (line == listing->lines.at || line[-1].file != line->file ||
            (line->text && line[-1].line + 1 != line->line))
            print_place(margin, line);
        print_line(margin, line, line->amounts, listing->amounts);
    }
    if (listing->unplaced) {
        margin_begin(margin, listing->unplaced, listing->amounts);
        fputs("(no location information)", margin->out);
        margin_end(margin);
    }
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

static void print_assembly(const struct annotation *annotation, const struct listing *listing)
{
    const struct margin *margin = &annotation->margin;
    struct listing_line shown = {""};
    vec_each (instruction, &listing->instructions) {
        const struct listing_line *line = &instruction->source;
        if (line->line && (line->file != shown.file || line->line != shown.line)) {
            if (line->file != shown.file || !line->text)
                print_place(margin, line);
            if (line->text)
                print_line(margin, line, NULL, NULL);
            shown = *line;
        }
        margin_begin(margin, line->amounts, listing->amounts);
        fprintf(margin->out, "%8" PRIx64 ":\t", instruction->address);
        if (annotation->show_bytes)
            print_bytes(margin->out, instruction->bytes);
        text_print(margin->out, instruction->text);
        print_jump(margin->out, branch_table_jump(&annotation->branches, 0, listing->image,
                                                  instruction->address));
        margin_end(margin);
    }
}

static void print_listing(const struct annotation *annotation, const struct listing *listing)
{
    const struct selection *selection = annotation->selection;
    const struct profile_function *function = &selection->functions.at[listing->function];
    const struct profile_image *image = &selection->images.at[listing->image];
    /* The name is there twice, as in opannotate. */
    const char *name = name_of(annotation->report, listing);
    FILE *out = annotation->margin.out;
    fprintf(out, "%016" PRIx64 " <",
            listing->instructions.len ? listing->instructions.at[0].address : function->address);
    text_print(out, name);
    fputs(">: /* ", out);
    text_print(out, annotation->report->print->long_filenames ? image->is.path : image->name);
    fputs(", ", out);
    text_print(out, name);
    fputc(' ', out);
    margin_total(&annotation->margin, listing->amounts);
    fputs(" */\n", out);
    if (listing->instructions.len)
        print_assembly(annotation, listing);
    else
        print_source(&annotation->margin, listing);
    fputc('\n', out);
}

static void print_all(const struct annotation *annotation)
{
    FILE *out = annotation->margin.out;
    if (!annotation->report->print->no_header) {
        text_header(annotation->report);
        if (annotation->report->view->inclusive)
            fputs("Columns: own samples and %, then the total with what is called\n", out);
        fputc('\n', out);
    }
    vec_each (listing, &annotation->chosen)
        print_listing(annotation, *listing);
    if (annotation->left_out && !annotation->report->print->no_header)
        fprintf(out,
                "Functions left out: %zu. Choose with --include-symbols, --threshold or --top.\n",
                annotation->left_out);
}

static bool annotate(struct annotation *annotation, struct error *error)
{
    if (!annotator_parse_params(annotation->report->annotate, &annotation->options,
                                &annotation->show_bytes, error))
        return false;
    vec_each (listing, &annotation->annotator->listings) {
        if (is_chosen(annotation, listing)) {
            fill(annotation, listing);
            vec_push(&annotation->chosen, listing);
        }
    }
    annotation->left_out = annotation->annotator->listings.len - annotation->chosen.len;
    sources_end_progress(annotation->selection->sources);
    if (annotation->report->annotate->output_dir)
        return copies_write(annotation->margin, annotation->annotator, &annotation->chosen, error);
    print_all(annotation);
    return true;
}

bool annotate_write(const struct report *report, struct error *error)
{
    FILE *out = report->out;
    struct selection *selection = report->selection;

    struct annotation annotation = {
        {out, selection, report, report->print->colour},
        selection,
        report,
        (report->view->inclusive ? annotator_new_inclusive : annotator_new)(selection,
                                                                            report->annotate),
        HOTTEST_PERCENT * working_share(selection),
    };
    branch_table_build(&annotation.branches, selection, 0);
    bool done = annotate(&annotation, error);
    branch_table_free(&annotation.branches);
    annotator_free(annotation.annotator);
    buffer_free(&annotation.options);
    vec_free(&annotation.chosen);
    return done;
}
