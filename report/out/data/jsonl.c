/* --format=jsonl: rows for a database. docs/fleet.md gives the keys. */
#include "report/out/data/json.h"

#include "libsample/base/clock.h"
#include "libsample/base/intern.h"
#include "libsample/base/text.h"
#include "report/view/calltree.h"

#include <inttypes.h>
#include <jansson.h>

/* What tells rows apart. Cells differ in more, such as addresses: the database would take two
 * rows with one key for one row loaded twice. Names are numbers in the exporter's `names`. */
struct jsonl_key {
    uint64_t time; /* seconds since 1970 */
    uint32_t run, part, event;
    uint32_t process, image;
    uint32_t stack; /* a node of `tree` */
};

struct jsonl_writer {
    const struct selection *selection;
    struct stack_placer placer;
    uint32_t *name_of; /* for each function, its name plus one; 0 until it is needed */
    struct interner names;
    VEC(json_t *) strings; /* for each name */
    struct calltree tree;
    struct interner keys;
    VEC(struct amount) amounts; /* for each key */
};

static uint32_t name_id(struct jsonl_writer *exporter, const char *text)
{
    AUTO_FREE char *valid = text_utf8(text);
    uint32_t id = intern_string(&exporter->names, valid);
    if (id == exporter->strings.len)
        vec_push(&exporter->strings, json_string_nocheck(valid));
    return id;
}

static uint32_t label_of(struct stack_placer *placer, uint32_t stack)
{
    uint32_t function = selection_leaf(placer->selection, stack)->function;
    struct jsonl_writer *exporter = CONTAINER_OF(placer, struct jsonl_writer, placer);
    uint32_t *name = &exporter->name_of[function];
    if (!*name)
        *name = name_id(exporter, placer->selection->functions.at[function].label) + 1;
    return *name - 1;
}

enum {
    MOST_SECONDS = 86400 /* of one wait; the last gets all that is left */
};

static void add_to_row(struct jsonl_writer *exporter, const struct jsonl_key *key,
                       struct amount amount)
{
    uint32_t row = intern(&exporter->keys, key, sizeof *key);
    vec_extend(&exporter->amounts, (size_t)row + 1);
    amount_add(&exporter->amounts.at[row], amount);
}

/* A wait gives each second that it reaches its part, and counts as a sample in the first. */
static void add_entry(struct jsonl_writer *exporter, const struct timed *entry)
{
    const struct selection *selection = exporter->selection;
    const struct profile_cell *cell = &selection->cells.at[entry->sum];
    const struct profile_context *context = &selection->contexts.at[cell->context];
    const char *image = selection->images.at[selection_leaf(selection, cell->stack)->image].is.path;
    uint64_t time = selection->runs.at[context->run].started + entry->time;
    struct jsonl_key key = {time / NS_PER_S, context->run, context->part, context->event};
    key.process = name_id(exporter, selection->processes.at[context->process].name);
    key.image = name_id(exporter, image);
    key.stack = calltree_place(&exporter->tree, &exporter->placer,
                               calltree_root(&exporter->tree, 0), cell->stack);
    struct amount left = entry->amount;
    uint64_t room = NS_PER_S - time % NS_PER_S;
    for (int seconds = 1; entry->length > room && left.weight > room && seconds < MOST_SECONDS;
         seconds++) {
        add_to_row(exporter, &key, (struct amount){left.samples, room});
        left = (struct amount){0, left.weight - room};
        room = NS_PER_S;
        key.time++;
    }
    add_to_row(exporter, &key, left);
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static json_t *labels_json(const pair_vec *labels)
{
    AUTO(string_vec_free) string_vec texts = {0};
    vec_each (pair, labels)
        string_vec_printf(&texts, "%s=%s", pair->key, pair->value);
    vec_sort(&texts, by_text);
    json_t *array = json_array();
    vec_each (text, &texts)
        json_array_append_new(array, rows_text(*text));
    return array;
}

static json_t *stack_json(const struct jsonl_writer *exporter, uint32_t stack)
{
    json_t *array = json_array();
    const struct call_node *nodes = exporter->tree.nodes.at;
    for (; nodes[stack].depth; stack = nodes[stack].parent)
        json_array_insert(array, 0, exporter->strings.at[nodes[stack].label]);
    return array;
}

static json_t *row_json(const struct jsonl_writer *exporter, const struct jsonl_key *key,
                        struct amount amount)
{
    const struct profile_run *run = &exporter->selection->runs.at[key->run];
    const struct record_event *event = &exporter->selection->events.at[key->event].is;
    json_t *row = json_object();
    json_object_set_new(row, "time", rows_count(key->time));
    json_object_set_new(row, "host", rows_text(pairs_get(&run->meta, "host")));
    json_object_set_new(row, "labels", labels_json(&run->labels));
    json_object_set_new(row, "run", json_sprintf("%016" PRIx64, run->id));
    json_object_set_new(row, "part", rows_count(key->part));
    json_object_set(row, "process", exporter->strings.at[key->process]);
    json_object_set_new(row, "event", rows_text(event->name));
    json_object_set_new(row, "unit", rows_text(event->unit));
    json_object_set(row, "image", exporter->strings.at[key->image]);
    json_object_set_new(row, "stack", stack_json(exporter, key->stack));
    json_object_set_new(row, "samples", rows_count(amount.samples));
    json_object_set_new(row, "weight", rows_count(amount.weight));
    return row;
}

bool jsonl_write(const struct report *report, struct error *error)
{
    FILE *out = report->out;
    const struct selection *selection = report->selection;
    AUTO_FREE uint32_t *name_of = must_calloc(selection->functions.len + 1, sizeof *name_of);
    struct jsonl_writer exporter = {selection, {selection, label_of}, name_of};
    selection_time_memory(report->selection);
    vec_each (entry, &selection->timed)
        add_entry(&exporter, entry);
    for (uint32_t i = 0; i < exporter.amounts.len && !ferror(out); i++) {
        json_t *row =
            row_json(&exporter, (const void *)interned(&exporter.keys, i), exporter.amounts.at[i]);
        json_dumpf(row, out, JSON_COMPACT);
        putc('\n', out);
        json_decref(row);
    }
    vec_each (string, &exporter.strings)
        json_decref(*string);
    vec_free(&exporter.strings);
    calltree_free(&exporter.tree);
    vec_free(&exporter.amounts);
    stack_placer_free(&exporter.placer);
    interner_free(&exporter.names);
    interner_free(&exporter.keys);
    return !ferror(out) || error_errno(error, "cannot write the jsonl output");
}
