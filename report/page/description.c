#include "report/page/payload.h"

#include "libsample/base/text.h"
#include "report/annotate/listing.h"
#include "report/view/header.h"

#include <jansson.h>

enum {
    MOST_LISTED = 200,    /* symbols whose source the page holds */
    MOST_LINE_BYTES = 400 /* of a source line: generated code can have megabytes on one */
};

static json_t *json_text(const char *text)
{
    AUTO_FREE char *safe = text_printable(text);
    return json_string_nocheck(safe);
}

static void add_facts(json_t *facts, const struct profile *profile, const char *prefix)
{
    header_vec lines = {0};
    header_build(&lines, profile, true);
    vec_each (line, &lines) {
        AUTO_FREE char *title = xasprintf("%s%s", prefix, line->title);
        json_array_append_new(facts, json_pack("[oo]", json_text(title), json_text(line->text)));
    }
    header_free(&lines);
}

static json_t *facts_json(const struct picture *picture)
{
    json_t *facts = json_array();
    if (picture->old)
        add_facts(facts, picture->old, "Old: ");
    add_facts(facts, picture->profile, picture->old ? "New: " : "");
    return facts;
}

static void add_warnings(json_t *warnings, const struct profile *profile, const char *prefix)
{
    vec_each (warning, &profile->warnings) {
        AUTO_FREE char *text = xasprintf("%s%s", prefix, *warning);
        json_array_append_new(warnings, json_text(text));
    }
}

static json_t *warnings_json(const struct picture *picture)
{
    json_t *warnings = json_array();
    if (picture->old)
        add_warnings(warnings, picture->old, "Old: ");
    add_warnings(warnings, picture->profile, "");
    return warnings;
}

static json_t *events_json(const struct picture *picture)
{
    json_t *events = json_array();
    for (size_t i = 0; i < picture->profile->events.len; i++) {
        const struct record_event *event = &picture->profile->events.at[i].is;
        if (picture->diff && i != picture->diff->new_event)
            continue;
        json_array_append_new(events, json_pack("{so so sb}", "name", json_text(event->name),
                                                "unit", json_text(event->unit), "stacks",
                                                event->flags & EVENT_STACKS));
    }
    return events;
}

static json_t *threads_json(const struct profile *profile)
{
    json_t *threads = json_array();
    vec_each (thread, &profile->threads) {
        const char *command = profile->processes.at[thread->process].command;
        json_array_append_new(threads,
                              json_pack("{so sI so}", "name", json_text(thread->name), "tid",
                                        (json_int_t)thread->tid, "process", json_text(command)));
    }
    return threads;
}

static json_t *change_json(const struct diff_row *row, size_t symbol)
{
    return json_pack("{sI sf sf sf sf sb}", "symbol", (json_int_t)symbol, "old", row->old, "new",
                     row->new, "low", row->low, "high", row->high, "significant", row->significant);
}

static json_t *comparison_json(const struct diff *diff)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < diff->rows.len; i++)
        json_array_append_new(rows, change_json(&diff->rows.at[i], i + 1));
    return json_pack("{sI sI sb so so}", "oldRuns", (json_int_t)diff->old_runs, "newRuns",
                     (json_int_t)diff->new_runs, "betweenRuns", diff->between_runs, "total",
                     change_json(&diff->total, 0), "rows", rows);
}

/* Tabs become blanks, and a line that is too long ends in an ellipsis. */
static json_t *source_text(const char *text)
{
    AUTO(buffer_free) struct buffer wide = {0};
    for (; *text && (wide.len < MOST_LINE_BYTES || (*text & 0xc0) == 0x80); text++) {
        if (*text == '\t')
            buffer_add(&wide, "    ", 4 - wide.len % 4);
        else
            buffer_add(&wide, text, 1);
    }
    if (*text)
        buffer_printf(&wide, "…");
    return json_text(buffer_text(&wide));
}

/* The warning about the file, of those from `first` on. */
static json_t *file_note(const string_vec *warnings, size_t first, const char *file)
{
    for (size_t i = first; i < warnings->len; i++) {
        if (strstr(warnings->at[i], file))
            return json_text(warnings->at[i]);
    }
    return json_string("");
}

/* One entry for each file that the function has lines in. */
static void add_listing(json_t *listings, struct payload *payload, const struct listing *listing,
                        size_t first_note)
{
    const char *file = NULL;
    json_t *lines = NULL;
    vec_each (line, &listing->lines) {
        if (!file || strcmp(file, line->file) != 0) {
            file = line->file;
            lines = json_array();
            json_t *note = file_note(&payload->picture->profile->warnings, first_note, file);
            json_array_append_new(
                listings, json_pack("{sI sI so so so}", "symbol",
                                    (json_int_t)payload->flame.symbol_of[listing->function], "file",
                                    (json_int_t)intern_string(&payload->files, file), "path",
                                    json_text(file), "note", note, "lines", lines));
        }
        json_array_append_new(lines, json_pack("[Io]", (json_int_t)line->line,
                                               source_text(line->text ? line->text : "")));
    }
}

/* Source that is missing or stale is noted where it is shown, and is no warning about the profile:
 * few people have the source of every library. */
static json_t *listings_json(struct payload *payload)
{
    struct profile *profile = payload->picture->profile;
    size_t warnings = profile->warnings.len;
    struct annotator *annotator = annotator_new(profile, payload->picture->request);
    size_t count, listed = 0;
    struct listing *hottest = annotator_listings(annotator, &count);
    json_t *listings = json_array();
    for (size_t i = 0; i < count && listed < MOST_LISTED; i++) {
        annotator_add_source(annotator, &hottest[i]);
        add_listing(listings, payload, &hottest[i], warnings);
        listed += hottest[i].lines.len > 0;
    }
    annotator_free(annotator);
    while (profile->warnings.len > warnings)
        free(profile->warnings.at[--profile->warnings.len]);
    return listings;
}

char *payload_description(struct payload *payload)
{
    const struct picture *picture = payload->picture;
    json_set_alloc_funcs(xmalloc, free);
    json_t *names = json_array();
    vec_each (symbol, &payload->flame.symbols)
        json_array_append_new(names, json_text(symbol->name));
    json_t *images = json_array();
    vec_each (image, &payload->images.items)
        json_array_append_new(images, json_text(image->bytes));

    AUTO_FREE char *title = picture_title(picture);
    json_t *all = json_pack("{so so so sf sb}", "title", json_text(title), "names", names, "images",
                            images, "bucketNs", (double)picture->profile->bucket_ns, "inverted",
                            picture->request->invert);
    json_object_set_new(all, "facts", facts_json(picture));
    json_object_set_new(all, "warnings", warnings_json(picture));
    json_object_set_new(all, "events", events_json(picture));
    json_object_set_new(all, "threads", threads_json(picture->profile));
    json_object_set_new(all, "listings", listings_json(payload));
    if (picture->diff)
        json_object_set_new(all, "comparison", comparison_json(picture->diff));
    char *text = json_dumps(all, JSON_COMPACT);
    json_decref(all);
    return text;
}
