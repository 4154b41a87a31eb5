#include "report/page/payload.h"

#include "libsample/base/text.h"
#include "report/page/abridge.h"
#include "report/view/header.h"

#include <jansson.h>

enum {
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

static json_t *warnings_json(const struct picture *picture)
{
    AUTO(string_vec_free) string_vec warnings = {0};
    picture_warnings(picture, &warnings);
    json_t *all = json_array();
    vec_each (warning, &warnings)
        json_array_append_new(all, json_text(*warning));
    return all;
}

/* An abridged name that is no shorter is left empty. */
static void add_names(json_t *all, const struct flame *flame)
{
    json_t *names = json_array(), *brief = json_array(), *bare = json_array();
    vec_each (symbol, &flame->symbols) {
        AUTO(abridged_free) struct abridged forms = abridge(symbol->name);
        json_array_append_new(names, json_text(symbol->name));
        json_array_append_new(brief,
                              json_text(strcmp(forms.brief, symbol->name) ? forms.brief : ""));
        json_array_append_new(bare, json_text(strcmp(forms.bare, symbol->name) ? forms.bare : ""));
    }
    json_object_set_new(all, "names", names);
    json_object_set_new(all, "briefNames", brief);
    json_object_set_new(all, "bareNames", bare);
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

static json_t *excerpts_json(const struct excerpts *excerpts)
{
    json_t *all = json_array();
    vec_each (excerpt, &excerpts->all) {
        json_t *lines = json_array();
        vec_each (line, &excerpt->lines)
            json_array_append_new(lines,
                                  json_pack("[IIo]", (json_int_t)line->number,
                                            (json_int_t)line->place, source_text(line->text)));
        json_array_append_new(all, json_pack("{sI so so so}", "symbol", (json_int_t)excerpt->symbol,
                                             "path", json_text(excerpt->file), "note",
                                             json_text(excerpt->note), "lines", lines));
    }
    return all;
}

char *payload_description(const struct payload *payload)
{
    const struct picture *picture = payload->picture;
    json_set_alloc_funcs(xmalloc, free);
    json_t *images = json_array();
    vec_each (image, &payload->images.items)
        json_array_append_new(images, json_text(image->bytes));

    AUTO_FREE char *title = picture_title(picture);
    json_t *all =
        json_pack("{so so sf sb}", "title", json_text(title), "images", images, "bucketNs",
                  (double)picture->profile->bucket_ns, "inverted", picture->request->invert);
    add_names(all, &payload->flame);
    json_object_set_new(all, "facts", facts_json(picture));
    json_object_set_new(all, "warnings", warnings_json(picture));
    json_object_set_new(all, "events", events_json(picture));
    json_object_set_new(all, "threads", threads_json(picture->profile));
    json_object_set_new(all, "excerpts", excerpts_json(&payload->excerpts));
    if (picture->diff)
        json_object_set_new(all, "comparison", comparison_json(picture->diff));
    char *text = json_dumps(all, JSON_COMPACT);
    json_decref(all);
    return text;
}
