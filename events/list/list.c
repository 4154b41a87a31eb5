#include "events/list/list.h"

#include "events/names/inventory.h"
#include "events/names/sysfs.h"
#include "events/names/tracepoint.h"
#include "events/open/plan.h"
#include "libsample/base/parse.h"
#include "libsample/base/text.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <jansson.h>

enum {
    /* Closing a tracepoint waits out an RCU grace period: all of them would take minutes. */
    TRACEPOINTS_TRIED_MAX = 100
};

enum verdict {
    OPENS,
    OPENS_USER_ONLY,
    OPENS_SYSTEM_WIDE,
    DOES_NOT_OPEN,
    NOT_TRIED,
};

static const char *const verdict_words[] = {"yes", "user", "system", "no", "untried"};

struct list_row {
    const struct known_event *event;
    enum verdict verdict;
};

typedef VEC(struct list_row) row_vec;

static bool is_tracepoint(const struct known_event *event)
{
    return strcmp(event->kind, "tracepoint") == 0;
}

/* The tracepoints of a subsystem need the same rights, but for those of the tracer itself. */
static bool open_alike(const struct known_event *a, const struct known_event *b)
{
    return is_tracepoint(a) && is_tracepoint(b) && !starts_with(a->name, "ftrace:") &&
           !strncmp(a->name, b->name, strcspn(a->name, ":") + 1);
}

static bool matches(const struct known_event *event, const char *pattern)
{
    if (strcasestr(event->name, pattern) || strcasestr(event->description, pattern) ||
        strcasecmp(event->kind, pattern) == 0 ||
        (event->pmu && strcasecmp(event->pmu, pattern) == 0) ||
        fnmatch(pattern, event->name, FNM_CASEFOLD) == 0)
        return true;
    vec_each (mask, &event->masks)
        if (strcasestr(mask->name, pattern))
            return true;
    return false;
}

static enum verdict try_spec(char *spec, pid_t pid)
{
    struct event_request request = {
        .lists = &(string_vec){&spec, 1}, .counting = true, .target = {.pid = pid}};
    AUTO(event_plan_free) struct event_plan plan = {0};
    struct error error;
    if (!event_plan_make(&request, &plan, &error) || plan.events.at[0].replaced)
        return DOES_NOT_OPEN;
    return pid == -1 ? OPENS_SYSTEM_WIDE : plan.events.at[0].lost_kernel ? OPENS_USER_ONLY : OPENS;
}

static enum verdict try_event(const struct known_event *event)
{
    bool needs_mask = event->masks.len;
    vec_each (mask, &event->masks)
        needs_mask &= !mask->is_default;
    AUTO_FREE char *spec = needs_mask ? must_asprintf("%s:%s", event->name, event->masks.at[0].name)
                                      : must_strdup(event->name);
    enum verdict verdict = try_spec(spec, 0);
    return verdict == DOES_NOT_OPEN && event->pmu ? try_spec(spec, -1) : verdict;
}

static void print_text(FILE *out, const row_vec *rows)
{
    bool seen[COUNT_OF(verdict_words)] = {false};
    fprintf(out, "%-8s%-11s%-36s %s\n", "opens", "kind", "event", "description");
    vec_each (row, rows) {
        const struct known_event *event = row->event;
        seen[row->verdict] = true;
        fprintf(out, "%-8s%-11s%-*s%s", verdict_words[row->verdict], event->kind,
                *event->description ? 36 : 0, event->name, *event->description ? " " : "");
        text_print(out, event->description);
        fputc('\n', out);
        vec_each (mask, &event->masks) {
            fprintf(out, "%21s:%-33s 0x%02" PRIx64 "%s ", "", mask->name, mask->code,
                    mask->is_default ? " (default)" : "");
            text_print(out, mask->description);
            fputc('\n', out);
        }
    }
    if (seen[OPENS_USER_ONLY])
        fputs("user: opens without kernel mode\n", out);
    if (seen[OPENS_SYSTEM_WIDE])
        fputs("system: opens only with --system-wide\n", out);
    if (seen[NOT_TRIED])
        fprintf(out, "untried: tracepoints are opened when the pattern picks at most %d\n",
                TRACEPOINTS_TRIED_MAX);
}

static void print_csv_line(FILE *out, const struct list_row *row, const struct known_mask *mask)
{
    const struct known_event *event = row->event;
    struct short_text code = {""};
    if (mask)
        snprintf(code.text, sizeof code.text, "0x%" PRIx64, mask->code);
    const char *cells[] = {event->name,
                           mask ? mask->name : "",
                           code.text,
                           event->kind,
                           event->pmu ? event->pmu : "",
                           verdict_words[row->verdict],
                           mask ? mask->description : event->description};
    for (size_t i = 0; i < COUNT_OF(cells); i++) {
        text_print_csv(out, cells[i]);
        fputc(i + 1 < COUNT_OF(cells) ? ',' : '\n', out);
    }
}

static void print_csv(FILE *out, const row_vec *rows)
{
    fputs("name,mask,mask_code,kind,pmu,opens,description\n", out);
    vec_each (row, rows) {
        print_csv_line(out, row, NULL);
        vec_each (mask, &row->event->masks)
            print_csv_line(out, row, mask);
    }
}

static json_t *json_text(const char *text)
{
    AUTO_FREE char *valid = text ? text_utf8(text) : NULL;
    return valid ? json_string(valid) : json_null();
}

static json_t *json_row(const struct list_row *row)
{
    const struct known_event *event = row->event;
    json_t *masks = json_array();
    vec_each (mask, &event->masks)
        json_array_append_new(masks,
                              json_pack("{so sI sb so}", "name", json_text(mask->name), "code",
                                        (json_int_t)mask->code, "default", mask->is_default,
                                        "description", json_text(mask->description)));
    json_t *opens =
        row->verdict == NOT_TRIED ? json_null() : json_boolean(row->verdict != DOES_NOT_OPEN);
    return json_pack("{so ss so so sb sb so so}", "name", json_text(event->name), "kind",
                     event->kind, "pmu", json_text(event->pmu), "opens", opens, "user_only",
                     row->verdict == OPENS_USER_ONLY, "system_wide_only",
                     row->verdict == OPENS_SYSTEM_WIDE, "description",
                     json_text(event->description), "masks", masks);
}

static void print_json(FILE *out, const row_vec *rows)
{
    json_t *events = json_array();
    vec_each (row, rows)
        json_array_append_new(events, json_row(row));
    json_t *top = json_pack("{si so}", "schema", 1, "events", events);
    json_dumpf(top, out, JSON_INDENT(1));
    fputc('\n', out);
    json_decref(top);
}

static bool refuse_pattern(const struct inventory *inventory, const char *pattern,
                           const char *no_tracepoints, struct error *error)
{
    AUTO(string_vec_free) string_vec names = {0};
    vec_each (event, inventory)
        vec_push(&names, must_strdup(event->name));
    AUTO_FREE char *advice = nearest_advice(pattern, &names);
    if (no_tracepoints)
        return error_set(error, ENOENT, "no event matches '%s', and %s; %s", pattern,
                         no_tracepoints, advice);
    return error_set(error, ENOENT, "no event matches '%s'; %s", pattern, advice);
}

bool event_list(FILE *out, const char *pattern, enum output_format format, struct error *error)
{
    const char *sysfs = sysfs_root(NULL);
    AUTO(inventory_free) struct inventory inventory = {0};
    inventory_read(&inventory, sysfs);
    struct error why;
    AUTO_FREE char *tracefs = tracepoint_folder(sysfs, &why);
    AUTO_FREE char *copy = must_strdup(pattern ? pattern : "");
    const char *wanted = parse_trim(copy);

    row_vec rows = {0};
    size_t tracepoints = 0;
    vec_each (event, &inventory)
        if (matches(event, wanted)) {
            vec_push(&rows, (struct list_row){event, NOT_TRIED});
            tracepoints += is_tracepoint(event);
        }
    if (!rows.len)
        return refuse_pattern(&inventory, wanted, tracefs ? NULL : why.text, error);
    vec_each (row, &rows)
        if (row > rows.at && open_alike(row[-1].event, row->event))
            row->verdict = row[-1].verdict;
        else if (tracepoints <= TRACEPOINTS_TRIED_MAX || !is_tracepoint(row->event))
            row->verdict = try_event(row->event);

    (format == FORMAT_JSON  ? print_json
     : format == FORMAT_CSV ? print_csv
                            : print_text)(out, &rows);
    if (format == FORMAT_TEXT && !tracefs && !*wanted)
        fprintf(out, "No tracepoints are listed: %s\n", why.text);
    vec_free(&rows);
    return (fflush(out) == 0 && !ferror(out)) || error_errno(error, "cannot write the list");
}
