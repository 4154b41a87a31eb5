#include "libsample/base/text.h"
#include "report/page/abridge.h"
#include "report/page/boxes.h"
#include "report/page/colour.h"

#include <math.h>

/* In pixels. The font is fixed-width, so that labels can be cut to fit without measuring them. */
enum {
    WIDTH = 1200,
    MARGIN = 10,
    GRAPH_WIDTH = WIDTH - 2 * MARGIN,
    ROW_HEIGHT = 17,
    LABEL_MARGIN = 3,
    LINE_LETTERS = 176,
};
static const double LETTER_WIDTH = 6.65, NARROWEST_BOX = 0.2;

struct drawing {
    FILE *out;
    const struct picture *picture;
    struct record_event event;
    uint64_t samples;
    struct flame flame;
    box_vec boxes;
    string_vec lines; /* under the title: the totals, then warnings */
    size_t rows;
};

static size_t letters_in(const char *text)
{
    size_t letters = 0;
    for (; *text; text++)
        letters += (*text & 0xc0) != 0x80;
    return letters;
}

/* Writes at most `most` characters of untrusted text. */
static void write_text(FILE *out, const char *text, size_t most)
{
    AUTO_FREE char *safe = text_printable(text);
    size_t letters = letters_in(safe);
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
static void write_label(FILE *out, const char *name, size_t most)
{
    AUTO(abridged_free) struct abridged forms = abridge(name);
    if (letters_in(name) > most)
        name = letters_in(forms.brief) > most ? forms.bare : forms.brief;
    write_text(out, name, most);
}

static char *weight_text(const struct drawing *drawing, double weight)
{
    uint64_t whole = weight < 0x1p64 ? (uint64_t)round(weight) : UINT64_MAX;
    if (!strcmp(drawing->event.unit, "ns"))
        return xstrdup(text_duration(whole).text);
    if (whole == 1 && !strcmp(drawing->event.unit, "samples"))
        return xstrdup("1 sample");
    return xasprintf("%s %s", text_grouped(whole).text, drawing->event.unit);
}

static char *box_figures(const struct drawing *drawing, const struct box *box)
{
    AUTO_FREE char *weight = weight_text(drawing, box->weight);
    if (!drawing->picture->diff)
        return xasprintf("%s, %.2f%%", weight, 100 * box->weight / drawing->boxes.at[0].weight);
    if (box->old_weight == 0)
        return xasprintf("%s per run, new", weight);
    AUTO_FREE char *old = weight_text(drawing, box->old_weight);
    return xasprintf("%s → %s per run, %+.1f%%", old, weight,
                     100 * (box->weight / box->old_weight - 1));
}

static char *totals_text(const struct drawing *drawing)
{
    const struct diff *diff = drawing->picture->diff;
    if (diff) {
        AUTO_FREE char *figures = box_figures(drawing, &drawing->boxes.at[0]);
        return xasprintf("%s: %s, %s%s", drawing->event.name, figures,
                         diff->total.significant ? "significant" : "not significant",
                         diff->between_runs ? "" : " (by sampling noise alone)");
    }
    AUTO_FREE char *weight = weight_text(drawing, drawing->boxes.at[0].weight);
    if (!strcmp(drawing->event.unit, "samples"))
        return xstrdup(weight);
    return xasprintf("%s samples, %s of %s", text_grouped(drawing->samples).text, weight,
                     drawing->event.name);
}

/* Warnings end in their remedy, so they are wrapped and not cut. */
static void add_warnings(string_vec *lines, const struct picture *picture)
{
    AUTO(string_vec_free) string_vec warnings = {0};
    picture_warnings(picture, &warnings);
    vec_each (warning, &warnings) {
        AUTO_FREE char *text = xasprintf("Warning: %s", *warning);
        const char *rest = text;
        for (const char *blank; strnlen(rest, LINE_LETTERS + 1) > LINE_LETTERS &&
                                (blank = memrchr(rest, ' ', LINE_LETTERS));
             rest = blank + 1)
            vec_push(lines, xmemdup(rest, (size_t)(blank - rest)));
        vec_push(lines, xstrdup(rest));
    }
}

static size_t graph_top(const struct drawing *drawing)
{
    return 38 + ROW_HEIGHT * drawing->lines.len;
}

static void write_box(const struct drawing *drawing, const struct box *box)
{
    FILE *out = drawing->out;
    const struct box *root = &drawing->boxes.at[0];
    const struct flame_symbol *symbol = &drawing->flame.symbols.at[box->symbol];
    size_t row = drawing->picture->request->invert ? box->depth : drawing->rows - 1 - box->depth;
    size_t y = graph_top(drawing) + row * ROW_HEIGHT;
    double x = MARGIN + GRAPH_WIDTH * box->from / root->weight;
    double width = GRAPH_WIDTH * box->weight / root->weight;
    unsigned colour =
        drawing->picture->diff
            ? colour_of_change(box->old_weight, box->weight, fmax(root->old_weight, root->weight))
            : colour_of_kind(symbol->kind, symbol->name);
    AUTO_FREE char *figures = box_figures(drawing, box);
    AUTO_FREE char *title = xasprintf("%s (%s)", symbol->name, figures);

    fputs("<g><title>", out);
    write_text(out, title, SIZE_MAX);
    fprintf(out, "</title><rect x='%.2f' y='%zu' width='%.2f' height='%d' rx='2' fill='#%06x'/>", x,
            y, fmax(width - 0.8, width * 0.8), ROW_HEIGHT - 1, colour);
    double room = (width - 2 * LABEL_MARGIN) / LETTER_WIDTH;
    if (room >= 3) {
        fprintf(out, "<text x='%.2f' y='%zu'>", x + LABEL_MARGIN, y + 12);
        write_label(out, symbol->name, (size_t)room);
        fputs("</text>", out);
    }
    fputs("</g>\n", out);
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
    static const char *const labels[FLAME_GROUP] = {"User", "Inlined", "Kernel", "JIT", "Unknown"};
    double x = MARGIN;
    if (drawing->picture->diff) {
        x = write_key(drawing->out, x, y, colour_of_change(1, 0, 1), "Less");
        x = write_key(drawing->out, x, y, colour_of_change(1, 1, 1), "Same");
        write_key(drawing->out, x, y, colour_of_change(0, 1, 1), "More");
        return;
    }
    unsigned present = 0;
    vec_each (box, &drawing->boxes)
        present |= 1U << drawing->flame.symbols.at[box->symbol].kind;
    for (enum flame_kind kind = 0; kind < FLAME_GROUP; kind++) {
        if (present & 1U << kind)
            x = write_key(drawing->out, x, y, colour_of_kind(kind, ""), labels[kind]);
    }
}

static void write_drawing(const struct drawing *drawing)
{
    FILE *out = drawing->out;
    size_t bottom = graph_top(drawing) + drawing->rows * ROW_HEIGHT;
    size_t height = bottom + 28;
    AUTO_FREE char *title = picture_title(drawing->picture);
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
                i ? "#9a5b00" : "#666a72");
        write_text(out, drawing->lines.at[i], LINE_LETTERS);
        fputs("</text>\n", out);
    }
    vec_each (box, &drawing->boxes) {
        if (box->weight > 0)
            write_box(drawing, box);
    }
    write_legend(drawing, bottom + 8);
    fputs("</svg>\n", out);
}

void svg_write(FILE *out, const struct picture *picture)
{
    const struct profile *profile = picture->profile;
    uint32_t event = picture->diff ? picture->diff->new_event : 0;
    struct drawing drawing = {out, picture, {.name = "", .unit = "samples"}};
    if (event < profile->events.len) {
        drawing.event = profile->events.at[event].is;
        drawing.samples = profile->events.at[event].total.samples;
    }
    flame_build(&drawing.flame, picture);
    boxes_lay_out(&drawing.boxes, &drawing.flame, picture, event, NARROWEST_BOX / GRAPH_WIDTH);
    vec_each (box, &drawing.boxes) {
        if (box->depth >= drawing.rows)
            drawing.rows = box->depth + 1;
    }
    vec_push(&drawing.lines, totals_text(&drawing));
    add_warnings(&drawing.lines, picture);

    write_drawing(&drawing);
    string_vec_free(&drawing.lines);
    vec_free(&drawing.boxes);
    flame_free(&drawing.flame);
}
