#include "report/out/page/payload.h"

static void write_base64(FILE *out, const struct buffer *bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    unsigned held = 0, bits = 0;
    vec_each (byte, bytes) {
        held = held << 8 | *byte;
        for (bits += 8; bits >= 6; bits -= 6)
            putc_unlocked(digits[held >> (bits - 6) & 63], out);
    }
    if (bits) /* browsers need no padding */
        putc_unlocked(digits[held << (6 - bits) & 63], out);
}

/* Without a "<", nothing can end the script element that holds the JSON. */
static void write_json(FILE *out, const char *json)
{
    for (; *json; json++) {
        if (*json == '<')
            fputs("\\u003c", out);
        else
            putc_unlocked(*json, out);
    }
}

static void write_page(const struct report *report, const struct diff *self_diff)
{
    FILE *out = report->out;
    struct payload payload = {report, self_diff};
    flame_build(&payload.flame, report, 0);
    payload_find_memory(&payload);
    payload_find_source(&payload);
    AUTO(buffer_free) struct buffer columns = {0};
    payload_columns(&payload, &columns);
    AUTO_FREE char *description = payload_description(&payload);

    const char *page = (const char *)page_template;
    const char *end = strstr(page, "</body>");
    fwrite(page, 1, (size_t)(end - page), out);
    fputs("<script type=\"application/json\" id=\"description\">", out);
    write_json(out, description);
    fputs("</script>\n<script type=\"text/plain\" id=\"columns\">", out);
    write_base64(out, &columns);
    fprintf(out, "</script>\n%s", end);

    flame_free(&payload.flame);
    interner_free(&payload.images);
    interner_free(&payload.span_names);
    interner_free(&payload.calls);
    vec_free(&payload.holdings);
    vec_free(&payload.changes);
    vec_free(&payload.memory_runs);
    vec_free(&payload.places);
    vec_free(&payload.sites);
    free(payload.site_of);
    free(payload.absence);
}

/* A diff's page has both tables, whichever of them the command line asked for. */
bool html_write(const struct report *report, struct error *error)
{
    if (!report->diff || !report->diff->stacks) {
        write_page(report, report->diff);
        return true;
    }
    struct view_options view = *report->view;
    view.inclusive = !view.inclusive;
    AUTO(diff_free) struct diff other = {0};
    if (!diff_build(&other, report->old, report->selection, &view, 100 * report->diff->limit,
                    error))
        return false;
    struct report inclusive = *report;
    inclusive.diff = view.inclusive ? &other : report->diff;
    write_page(&inclusive, view.inclusive ? report->diff : &other);
    return true;
}
