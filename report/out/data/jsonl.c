#include "report/export/jsonl.h"

#include "libsample/base/clock.h"
#include "libsample/base/intern.h"
#include "libsample/base/text.h"

#include <inttypes.h>
#include <jansson.h>

/* What tells rows apart. Cells differ in more, such as addresses: the database would take two
 * rows with one key for one row loaded twice. Names are numbers in the exporter's `names`. */
struct row_key {
    uint64_t time;
    uint32_t run, part, event;
    uint32_t process, image;
    uint32_t stack; /* in `stacks` */
};

struct named_stack {
    uint32_t parent, name;
};

struct exporter {
    const struct profile *profile;
    struct interner names;
    VEC(json_t *) strings; /* for each name */
    VEC(struct named_stack) stacks;
    struct map stack_ids;
    struct interner keys;
    VEC(struct amount) amounts; /* for each key */
};

static json_t *json_text(const char *text)
{
    AUTO_FREE char *valid = text_utf8(text);
    return json_string_nocheck(valid);
}

static uint32_t name_id(struct exporter *exporter, const char *text)
{
    AUTO_FREE char *valid = text_utf8(text);
    uint32_t id = intern_string(&exporter->names, valid);
    if (id == exporter->strings.len)
        vec_push(&exporter->strings, json_string_nocheck(valid));
    return id;
}

/* For each stack of the profile, the one of ours that has its names. */
static uint32_t *name_stacks(struct exporter *exporter)
{
    const struct profile *profile = exporter->profile;
    AUTO_FREE uint32_t *names = xcalloc(profile->functions.len + 1, sizeof *names);
    for (size_t i = 0; i < profile->functions.len; i++)
        names[i] = name_id(exporter, profile->functions.at[i].name);
    uint32_t *named = xcalloc(profile->stacks.len + 1, sizeof *named);
    for (uint32_t i = 0; i < profile->stacks.len; i++) {
        uint32_t parent = profile->stacks.at[i].parent;
        struct named_stack stack = {parent == NO_ID ? NO_ID : named[parent],
                                    names[profile_leaf(profile, i)->function]};
        named[i] = map_intern(&exporter->stack_ids, map_pair(stack.parent, stack.name),
                              exporter->stacks.len);
        if (named[i] == exporter->stacks.len)
            vec_push(&exporter->stacks, stack);
    }
    return named;
}

static void sum_rows(struct exporter *exporter)
{
    const struct profile *profile = exporter->profile;
    AUTO_FREE uint32_t *named = name_stacks(exporter);
    vec_each (cell, &profile->cells) {
        const struct profile_context *context = &profile->contexts.at[cell->context];
        const char *image = profile->images.at[profile_leaf(profile, cell->stack)->image].is.path;
        struct row_key key = {context->time, context->run, context->part, context->event};
        key.process = name_id(exporter, profile->processes.at[context->process].name);
        key.image = name_id(exporter, image);
        key.stack = named[cell->stack];
        uint32_t row = intern(&exporter->keys, &key, sizeof key);
        vec_extend(&exporter->amounts, (size_t)row + 1);
        amount_add(&exporter->amounts.at[row], cell->amount);
    }
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static json_t *labels_json(const pair_vec *labels)
{
    AUTO(string_vec_free) string_vec texts = {0};
    vec_each (pair, labels)
        vec_push(&texts, xasprintf("%s=%s", pair->key, pair->value));
    vec_sort(&texts, by_text);
    json_t *array = json_array();
    vec_each (text, &texts)
        json_array_append_new(array, json_text(*text));
    return array;
}

static json_t *stack_json(const struct exporter *exporter, uint32_t stack)
{
    json_t *array = json_array();
    for (; stack != NO_ID; stack = exporter->stacks.at[stack].parent)
        json_array_insert(array, 0, exporter->strings.at[exporter->stacks.at[stack].name]);
    return array;
}

static json_t *number_json(uint64_t number)
{
    return json_integer(number > INT64_MAX ? INT64_MAX : (json_int_t)number);
}

static json_t *row_json(const struct exporter *exporter, const struct row_key *key,
                        struct amount amount)
{
    const struct profile_run *run = &exporter->profile->runs.at[key->run];
    const struct record_event *event = &exporter->profile->events.at[key->event].is;
    json_t *row = json_object();
    json_object_set_new(row, "time", number_json(key->time / NS_PER_S));
    json_object_set_new(row, "host", json_text(pairs_get(&run->meta, "host")));
    json_object_set_new(row, "labels", labels_json(&run->labels));
    json_object_set_new(row, "run", json_sprintf("%016" PRIx64, run->id));
    json_object_set_new(row, "part", number_json(key->part));
    json_object_set(row, "process", exporter->strings.at[key->process]);
    json_object_set_new(row, "event", json_text(event->name));
    json_object_set_new(row, "unit", json_text(event->unit));
    json_object_set(row, "image", exporter->strings.at[key->image]);
    json_object_set_new(row, "stack", stack_json(exporter, key->stack));
    json_object_set_new(row, "samples", number_json(amount.samples));
    json_object_set_new(row, "weight", number_json(amount.weight));
    return row;
}

bool jsonl_write(FILE *out, struct profile *profile, const struct request *request,
                 struct error *error)
{
    (void)request;
    struct exporter exporter = {profile};
    sum_rows(&exporter);
    bool written = true;
    for (uint32_t i = 0; written && i < exporter.amounts.len; i++) {
        const void *key = interned(&exporter.keys, i);
        json_t *row = row_json(&exporter, key, exporter.amounts.at[i]);
        if (json_dumpf(row, out, JSON_COMPACT) != 0 || fputc('\n', out) == EOF)
            written = error_errno(error, "cannot write the jsonl output");
        json_decref(row);
    }
    vec_each (string, &exporter.strings)
        json_decref(*string);
    vec_free(&exporter.strings);
    vec_free(&exporter.stacks);
    vec_free(&exporter.amounts);
    map_free(&exporter.stack_ids);
    interner_free(&exporter.names);
    interner_free(&exporter.keys);
    return written;
}
