#include "report/annotate/annotate.h"

#include "libsample/base/buffer.h"
#include "libsample/base/text.h"
#include "report/annotate/copies.h"
#include "report/annotate/gutter.h"
#include "report/source/source.h"
#include "report/view/header.h"
#include "report/view/table.h"

#include <inttypes.h>

/* What "the hottest" means without --threshold or --include-symbols. */
enum {
    HOTTEST_COUNT = 10,
    HOTTEST_PERCENT = 1,
};

struct annotation {
    struct gutter gutter;
    struct profile *profile;
    const struct request *request;
    struct annotator *annotator;
    struct buffer options; /* for the disassembler */
    bool show_bytes;
    listing_vec chosen;
    size_t left_out;
};

static bool parse_objdump_params(struct annotation *annotation, struct error *error)
{
    static const char long_form[] = "--disassembler-options=";
    struct buffer *options = &annotation->options;
    vec_each (list, &annotation->request->objdump_params) {
        AUTO_FREE char *words = xstrdup(*list);
        for (char *rest, *word = strtok_r(words, " \t", &rest); word;
             word = strtok_r(NULL, " \t", &rest)) {
            if (!strcmp(word, "--show-raw-insn") || !strcmp(word, "--no-show-raw-insn"))
                annotation->show_bytes = word[2] == 's';
            else if (!strncmp(word, long_form, strlen(long_form)))
                buffer_printf(options, ",%s", word + strlen(long_form));
            else if (!strncmp(word, "-M", 2))
                buffer_printf(options, "%s%s", word[2] ? "," : "", word + 2);
            else if (word[0] != '-')
                buffer_printf(options, ",%s", word);
            else
                return error_set(error, 0,
                                 "--objdump-params: '%s' is not supported; oprep disassembles by "
                                 "itself, and takes -M OPTION and --show-raw-insn",
                                 word);
        }
    }
    return true;
}

static bool is_chosen(const struct annotation *annotation, const struct listing *listing)
{
    const struct request *request = annotation->request;
    double threshold = request->threshold;
    if (threshold < 0) {
        if (request->include_symbols.len || request->output_dir || !annotation->chosen.len)
            return true;
        if (annotation->chosen.len == HOTTEST_COUNT)
            return false;
        threshold = HOTTEST_PERCENT;
    }
    for (size_t event = 0; event < annotation->profile->events.len; event++)
        if (amount_percent(listing->amounts[event],
                           table_whole(annotation->profile, request, event)) >= threshold)
            return true;
    return false;
}

static void fill(struct annotation *annotation, struct listing *listing)
{
    struct profile *profile = annotation->profile;
    const char *options = annotation->options.len ? buffer_text(&annotation->options) + 1 : NULL;
    struct error error;
    if (annotation->request->assembly &&
        !annotator_add_assembly(annotation->annotator, listing, options, &error))
        profile_warn(profile, "no assembly for %s: %s",
                     profile->functions.at[listing->function].name, error.text);
    if (!annotation->request->source || listing->instructions.len)
        return;
    annotator_add_source(annotation->annotator, listing);
    if (listing->unplaced && !listing->lines.len)
        profile_warn(profile, "no source lines for %s: build it with -g, or install its debug file",
                     profile->images.at[listing->image].is.path);
}

static void print_place(const struct gutter *gutter, const struct listing_line *line)
{
    gutter_begin(gutter, NULL, NULL);
    fputs("/* ", gutter->out);
    text_print(gutter->out, line->file);
    fprintf(gutter->out, ":%" PRIu32 " */", line->line);
    gutter_end(gutter);
}

static void print_line(const struct gutter *gutter, const struct listing_line *line,
                       const struct amount *amounts, const struct amount *function)
{
    gutter_begin(gutter, amounts, function);
    fprintf(gutter->out, "%5" PRIu32 "  ", line->line);
    gutter_text(gutter, line->text ? line->text : "(source not available)");
    gutter_end(gutter);
}

static void print_source(const struct gutter *gutter, const struct listing *listing)
{
    vec_each (line, &listing->lines) {
        if (line == listing->lines.at || line[-1].file != line->file ||
            (line->text && line[-1].line + 1 != line->line))
            print_place(gutter, line);
        print_line(gutter, line, line->amounts, listing->amounts);
    }
    if (listing->unplaced) {
        gutter_begin(gutter, listing->unplaced, listing->amounts);
        fputs("(no location information)", gutter->out);
        gutter_end(gutter);
    }
}

static void print_bytes(FILE *out, struct bytes bytes)
{
    for (size_t i = 0; i < bytes.len; i++)
        fprintf(out, "%02x ", bytes.at[i]);
    fprintf(out, "%*s\t", bytes.len < 7 ? 3 * (7 - (int)bytes.len) : 0, "");
}

static void print_assembly(const struct annotation *annotation, const struct listing *listing)
{
    const struct gutter *gutter = &annotation->gutter;
    struct listing_line shown = {""};
    vec_each (instruction, &listing->instructions) {
        const struct listing_line *line = &instruction->source;
        if (line->line && (line->file != shown.file || line->line != shown.line)) {
            if (line->file != shown.file || !line->text)
                print_place(gutter, line);
            if (line->text)
                print_line(gutter, line, NULL, NULL);
            shown = *line;
        }
        gutter_begin(gutter, line->amounts, listing->amounts);
        fprintf(gutter->out, "%8" PRIx64 ":\t", instruction->address);
        if (annotation->show_bytes)
            print_bytes(gutter->out, instruction->bytes);
        text_print(gutter->out, instruction->text);
        gutter_end(gutter);
    }
}

static void print_listing(const struct annotation *annotation, const struct listing *listing)
{
    const struct profile *profile = annotation->profile;
    const struct profile_function *function = &profile->functions.at[listing->function];
    const struct profile_image *image = &profile->images.at[listing->image];
    FILE *out = annotation->gutter.out;
    fprintf(out, "%016" PRIx64 " <",
            listing->instructions.len ? listing->instructions.at[0].address : function->address);
    text_print(out, function->name);
    fputs(">: /* ", out);
    text_print(out, annotation->request->long_filenames ? image->is.path : image->name);
    fputs(", ", out);
    text_print(out, function->name);
    fputc(' ', out);
    gutter_total(&annotation->gutter, listing->amounts);
    fputs(" */\n", out);
    if (listing->instructions.len)
        print_assembly(annotation, listing);
    else
        print_source(&annotation->gutter, listing);
    fputc('\n', out);
}

static void print_header(FILE *out, const struct profile *profile)
{
    header_vec lines = {0};
    header_build(&lines, profile, false);
    vec_each (line, &lines) {
        fprintf(out, "%s: ", line->title);
        text_print(out, line->text);
        fputc('\n', out);
    }
    fputc('\n', out);
    header_free(&lines);
}

static void print_all(const struct annotation *annotation)
{
    FILE *out = annotation->gutter.out;
    if (!annotation->request->no_header)
        print_header(out, annotation->profile);
    vec_each (listing, &annotation->chosen)
        print_listing(annotation, *listing);
    if (annotation->left_out && !annotation->request->no_header)
        fprintf(out, "Functions left out: %zu. Choose with --include-symbols or --threshold.\n",
                annotation->left_out);
}

static bool annotate(struct annotation *annotation, struct error *error)
{
    if (!parse_objdump_params(annotation, error))
        return false;
    size_t count;
    struct listing *listings = annotator_listings(annotation->annotator, &count);
    for (size_t i = 0; i < count; i++) {
        if (is_chosen(annotation, &listings[i])) {
            fill(annotation, &listings[i]);
            vec_push(&annotation->chosen, &listings[i]);
        }
    }
    annotation->left_out = count - annotation->chosen.len;
    sources_end_progress(annotation->profile->sources);
    if (annotation->request->output_dir)
        return copies_write(annotation->gutter, annotation->annotator, &annotation->chosen, error);
    print_all(annotation);
    return true;
}

bool annotate_write(FILE *out, struct profile *profile, const struct request *request,
                    struct error *error)
{
    struct annotation annotation = {
        {out, profile, request, request->colour},
        profile,
        request,
        annotator_new(profile, request),
    };
    bool done = annotate(&annotation, error);
    annotator_free(annotation.annotator);
    buffer_free(&annotation.options);
    vec_free(&annotation.chosen);
    return done;
}
