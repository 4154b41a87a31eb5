#include "libsample/base/text.h"
#include "report/out/page/boxes.h"
#include "report/out/page/flame.h"
#include "report/view/header.h"

#include <math.h>

/* In pixels. The font is fixed-width, so that labels can be cut to fit without measuring them. */
enum {
    WIDTH = 1200,
    MARGIN = 10,
    GRAPH_WIDTH = WIDTH - 2 * MARGIN,
    ROW_HEIGHT = 17,
    TITLE_HEIGHT = 24,
    LABEL_MARGIN = 3,
    LINE_LETTERS = 176,
};
static const double LETTER_WIDTH = 6.65, NARROWEST_BOX = 0.5;

struct drawing {
    FILE *out;
    const struct report *report;
    struct record_event event;
    uint64_t samples;
    struct box_layout layout;
    string_vec lines; /* under the title: the totals, notes, and then warnings */
    size_t notes;     /* how many of the lines are not warnings */
};

/* Writes at most `most` characters of untrusted text. */
static void write_text(FILE *out, const char *text, size_t most)
{
    AUTO_FREE char *safe = text_printable(text);
    size_t letters = (size_t)printed_width(safe);
    size_t left = letters > most ? most - 1 : letters;
    for (const char *c = safe; *c && ((*c & 0xc0) == 0x80 || left--); c++) {
        if (strchr("<>&", *c))
            fprintf(out, "&#%d;", *c);
        else
            putc(*c, out);
    }
    if (letters > most)
        fputs("…", out);
}

/* Writes the fullest form of a name that fits. */
static void write_label(FILE *out, const struct flame_symbol *symbol, size_t most)
{
    size_t form = 0;
    while (form + 1 < NAME_FORMS && (size_t)printed_width(symbol->names[form]) > most)
        form++;
    write_text(out, symbol->names[form], most);
}

static const struct box *root_box(const struct drawing *drawing)
{
    return &drawing->layout.graphs[0].boxes.at[0];
}

/* Percentages are of everything selected, drawn or not. */
static double whole_weight(const struct drawing *drawing)
{
    return root_box(drawing)->weight + (double)drawing->layout.idle;
}

static char *figure_text(const struct drawing *drawing, double weight)
{
    uint64_t whole = weight < 0x1p64 ? (uint64_t)round(weight) : UINT64_MAX;
    if (whole == 1 && !strcmp(drawing->event.unit, "samples"))
        return must_strdup("1 sample");
    return weight_text(whole, drawing->event.unit);
}

static char *box_figures(const struct drawing *drawing, const struct box *box)
{
    AUTO_FREE char *weight = figure_text(drawing, box->weight);
    if (!drawing->report->diff)
        return must_asprintf("%s, %.2f%%", weight, 100 * box->weight / whole_weight(drawing));
    if (box->old_weight == 0)
        return must_asprintf("%s per run, new", weight);
    AUTO_FREE char *old = figure_text(drawing, box->old_weight);
    if (box->weight == 0)
        return must_asprintf("%s per run, gone", old);
    return must_asprintf("%s → %s per run, %+.1f%%", old, weight,
                         100 * (box->weight / box->old_weight - 1));
}

static char *totals_text(const struct drawing *drawing)
{
    const struct diff *diff = drawing->report->diff;
    if (diff) {
        AUTO_FREE char *figures = box_figures(drawing, root_box(drawing));
        return must_asprintf("%s: %s, %s%s", drawing->event.name, figures,
                             diff->total.significant ? "significant"
                             : diff->total.unsure    ? "unsure"
                                                     : "not significant",
                             diff->between_runs ? "" : " (by sampling noise alone)");
    }
    AUTO_FREE char *weight = figure_text(drawing, whole_weight(drawing));
    if (!strcmp(drawing->event.unit, "samples"))
        return must_strdup(weight);
    if (!strcmp(drawing->event.unit, "bytes"))
        return must_asprintf("%s of %s", weight, drawing->event.name);
    return must_asprintf("%s samples, %s of %s", text_grouped(drawing->samples).text, weight,
                         drawing->event.name);
}

static void add_notes(struct drawing *drawing)
{
    string_vec *lines = &drawing->lines;
    vec_push(lines, totals_text(drawing));
    if (drawing->layout.idle) {
        AUTO_FREE char *idle = figure_text(drawing, (double)drawing->layout.idle);
        string_vec_printf(lines,
                          "Not drawn: %s in threads that only idled. Choose one with "
                          "tid: to draw it.",
                          idle);
    }
    if (drawing->layout.repeats.len)
        vec_push(lines, must_strdup("Recursion is folded: calls that repeat are drawn once, and "
                                    "the last of them is marked ↻."));
    drawing->notes = lines->len;
}

/* Warnings end in their remedy, so they are wrapped and not cut. */
static void add_warnings(string_vec *lines, const struct report *report)
{
    AUTO(string_vec_free) string_vec shown = selection_shown_warnings(report->selection);
    vec_each (warning, &shown) {
        AUTO_FREE char *text = must_asprintf("Warning: %s", *warning);
        const char *rest = text;
        for (const char *blank; strnlen(rest, LINE_LETTERS + 1) > LINE_LETTERS &&
                                (blank = memrchr(rest, ' ', LINE_LETTERS));
             rest = blank + 1)
            vec_push(lines, must_memdup(rest, (size_t)(blank - rest)));
        vec_push(lines, must_strdup(rest));
    }
}

static void write_box(const struct drawing *drawing, const struct box *box, size_t y)
{
    FILE *out = drawing->out;
    const struct box *root = root_box(drawing);
    static const struct flame_symbol rest = {
        .kind = FLAME_GROUP,
        .names = {"frames too narrow or too deep to draw", "more frames", "more", "…"}};
    const struct box_layout *layout = &drawing->layout;
    const struct flame_symbol *symbol =
        box->symbol == NO_ID ? &rest : &layout->flame.symbols.at[box->symbol];
    bool repeats = box->symbol < layout->repeats.len && layout->repeats.at[box->symbol];
    double x = MARGIN + GRAPH_WIDTH * box->from, width = GRAPH_WIDTH * box->width;
    unsigned colour = drawing->report->diff ? colour_of_change(box->old_weight, box->weight,
                                                               fmax(root->old_weight, root->weight))
                                            : colour_of_kind(symbol->kind, symbol->names[0]);
    AUTO_FREE char *figures = box_figures(drawing, box);
    AUTO_FREE char *title =
        must_asprintf("%s (%s)%s", symbol->names[0], figures, repeats ? " ↻" : "");

    fputs("<g><title>", out);
    write_text(out, title, SIZE_MAX);
    fprintf(out, "</title><rect x='%.2f' y='%zu' width='%.2f' height='%d' rx='2' fill='#%06x'/>", x,
            y, fmax(width - 0.8, width * 0.8), ROW_HEIGHT - 1, colour);
    double room = (width - 2 * LABEL_MARGIN) / LETTER_WIDTH - 2 * repeats;
    if (room >= 3) {
        fprintf(out, "<text x='%.2f' y='%zu'>", x + LABEL_MARGIN, y + 12);
        write_label(out, symbol, (size_t)room);
        fputs(repeats ? " ↻</text>" : "</text>", out);
    }
    fputs("</g>\n", out);
}

/* The graphs of a diff have a title each. */
static size_t graph_height(const struct drawing *drawing, size_t side)
{
    return drawing->layout.graphs[side].rows * ROW_HEIGHT +
           (drawing->report->diff ? TITLE_HEIGHT : 0);
}

/* The root is at the top, so that the first screen has the wide frames however deep the rest go. */
static void write_graph(const struct drawing *drawing, size_t side, size_t top)
{
    static const char *const titles[] = {"The new profile",
                                         "The old profile, with the code that has gone"};
    const struct box_graph *graph = &drawing->layout.graphs[side];
    bool invert = drawing->report->view->invert;
    if (drawing->report->diff) {
        fprintf(drawing->out, "<text x='%d' y='%zu' font-weight='bold'>%s. %s</text>\n", MARGIN,
                top + ROW_HEIGHT, titles[side],
                invert ? "Self cost, with callers below." : "Total cost, callees included.");
        top += TITLE_HEIGHT;
    }
    vec_each (box, &graph->boxes) {
        if (box->width > 0)
            write_box(drawing, box, top + (size_t)box->depth * ROW_HEIGHT);
    }
}

/* Returns where the next key goes. */
static double write_key(FILE *out, double x, size_t y, unsigned colour, const char *label)
{
    fprintf(out, "<rect x='%.0f' y='%zu' width='10' height='10' rx='2' fill='#%06x'/>", x, y,
            colour);
    fprintf(out, "<text x='%.0f' y='%zu'>%s</text>\n", x + 14, y + 9, label);
    return x + 30 + LETTER_WIDTH * (double)strlen(label);
}

static void write_legend(const struct drawing *drawing, size_t y)
{
    double x = MARGIN;
    if (drawing->report->diff) {
        x = write_key(drawing->out, x, y, colour_of_change(1, 0, 1), "Less");
        x = write_key(drawing->out, x, y, colour_of_change(1, 1, 1),
                      "Same, or under 1% of the total");
        write_key(drawing->out, x, y, colour_of_change(0, 1, 1), "More");
        return;
    }
    unsigned present = 0;
    vec_each (box, &drawing->layout.graphs[0].boxes)
        if (box->symbol != NO_ID)
            present |= 1U << drawing->layout.flame.symbols.at[box->symbol].kind;
    for (enum flame_kind kind = 0; kind < FLAME_KINDS; kind++) {
        if (kind != FLAME_GROUP && present & 1U << kind)
            x = write_key(drawing->out, x, y, colour_of_kind(kind, ""), flame_style(kind).label);
    }
}

static void write_drawing(const struct drawing *drawing)
{
    FILE *out = drawing->out;
    size_t legend = 34 + ROW_HEIGHT * drawing->lines.len, top = legend + 20;
    size_t middle = top + graph_height(drawing, 0);
    size_t height = middle + graph_height(drawing, 1) + MARGIN;
    AUTO_FREE char *title = picture_title(drawing->report);
    fprintf(out,
            "<?xml version='1.0' encoding='UTF-8'?>\n"
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%zu' viewBox='0 0 %d %zu'"
            " font-family='monospace' font-size='11' fill='#17181b'>\n"
            "<rect width='100%%' height='100%%' fill='#fff'/>\n"
            "<text x='%d' y='24' font-size='15' font-weight='bold'>",
            WIDTH, height, WIDTH, height, MARGIN);
    write_text(out, title, LINE_LETTERS * 11 / 15);
    fputs("</text>\n", out);
    for (size_t i = 0; i < drawing->lines.len; i++) {
        fprintf(out, "<text x='%d' y='%zu' fill='%s'>", MARGIN, 42 + i * ROW_HEIGHT,
                i < drawing->notes ? "#666a72" : "#9a5b00");
        write_text(out, drawing->lines.at[i], LINE_LETTERS);
        fputs("</text>\n", out);
    }
    write_legend(drawing, legend);
    write_graph(drawing, 0, top);
    if (drawing->report->diff)
        write_graph(drawing, 1, middle);
    fputs("</svg>\n", out);
}

bool svg_write(const struct report *report, struct error *error)
{
    (void)error;
    const struct selection *selection = report->selection;
    uint32_t event = report->diff ? report->diff->new_event : selection->main_event;
    const struct profile_event *shown =
        report->diff ? &selection->events.at[event] : selection_main(selection);
    struct drawing drawing = {report->out, report, shown->is, shown->total.samples};
    boxes_lay_out(&drawing.layout, report, event, NARROWEST_BOX / GRAPH_WIDTH);
    add_notes(&drawing);
    add_warnings(&drawing.lines, report);

    write_drawing(&drawing);
    string_vec_free(&drawing.lines);
    boxes_free(&drawing.layout);
    return true;
}
