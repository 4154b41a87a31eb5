/* A function is known by its script and its number in that, which no collection changes. */
#include "libsample/base/text.h"
#include "libsample/runtime/v8/v8.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/param.h>

#define QUICK_SEARCH (20 * NS_PER_MS) /* after a longer one, the search rests */

enum {
    SHARED_DATA = 8, /* its bytecode, or its baseline code */
    INTERPRETER_DATA_BYTECODE = 8,
    DEBUG_INFO_SCRIPT = 24,
    NAMES_IN_PLACE_MAX = 74, /* a scope with more locals has a hash table for their names */
    SOURCE_MAX = 1 << 29,
    SOURCE_STEP = 1 << 16,
    LINE_STARTS_MAX = 1 << 24, /* kept at once */
    FUNCTIONS_MAX = 1 << 22,
    OWNERS_MAX = 1 << 21,
};

/* The name of a module is a URL. */
static const char *file_of(struct interner *names, const char *name)
{
    if (!starts_with(name, "file:///"))
        return *name ? name : NULL;
    AUTO(buffer_free) struct buffer path = {0};
    for (const char *at = name + strlen("file://"); *at && *at != '?' && *at != '#'; at++) {
        bool is_escape = *at == '%' && isxdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2]);
        buffer_add_le(&path,
                      is_escape ? strtoul((char[]){at[1], at[2], 0}, NULL, 16) : (uint8_t)*at, 1);
        at += is_escape ? 2 : 0;
    }
    return intern_keep(names, buffer_text(&path));
}

static uint32_t read_script(struct v8 *v8, const struct v8_isolate *isolate, uint64_t script)
{
    struct v8_heap *heap = &v8->heap;
    /* Evaluated code has no name, but may give itself one with a comment, as webpack's does. */
    enum v8_field field = v8_string_length(heap, v8_member(heap, script, V8_SCRIPT_NAME)) ||
                                  !v8_has_stayed(heap, script, V8_SCRIPT_NAME,
                                                 v8_member(heap, script, V8_SCRIPT_NAME))
                              ? V8_SCRIPT_NAME
                              : V8_SCRIPT_URL;
    uint64_t title = v8_member(heap, script, field);
    uint64_t source = v8_member(heap, script, V8_SCRIPT_SOURCE);
    AUTO_FREE char *text = v8_string(heap, title);
    uint32_t length = v8_string_length(heap, source);
    if (v8->scripts.len == FUNCTIONS_MAX || !v8_is(heap, script, V8_TYPE_SCRIPT) ||
        !v8_has_stayed(heap, script, field, title) ||
        !v8_has_stayed(heap, script, V8_SCRIPT_SOURCE, source) || !length ||
        (!text && (v8_is_string(heap, title) || v8_type(heap, title) == V8_NO_TYPE)))
        return NO_ID;
    uint64_t key = isolate->id + v8_member(heap, script, V8_SCRIPT_ID);
    uint32_t row = map_intern(&v8->script_of_key, key, v8->scripts.len);
    if (row < v8->scripts.len)
        return row;
    const char *kept = intern_keep(&v8->file->names, text ?: "");
    vec_push(&v8->scripts,
             (struct v8_script){
                 .name = kept,
                 .file = file_of(&v8->file->names, kept),
                 .first_line = v8_integer(v8_member(heap, script, V8_SCRIPT_FIRST_LINE)),
                 .first_column = v8_integer(v8_member(heap, script, V8_SCRIPT_FIRST_COLUMN))});
    return row;
}

/* The row of a script that is in an isolate's list, or NO_ID. */
static uint32_t living_script(struct v8 *v8, uint64_t script)
{
    struct v8_isolate *isolate = NULL;
    vec_each (known, &v8->isolates)
        isolate = map_get(&known->scripts, script) == NO_ID ? isolate : known;
    if (!isolate && v8_is(&v8->heap, script, V8_TYPE_SCRIPT))
        isolate = v8_isolate_of_page(v8, script);
    uint32_t row = isolate ? map_get(&isolate->scripts, script) : NO_ID;
    if (row == V8_UNREAD && (row = read_script(v8, isolate, script)) != NO_ID)
        map_set(&isolate->scripts, script, row);
    return row;
}

static void find_lines(struct v8 *v8, struct v8_script *script, uint64_t address)
{
    uint64_t source = v8_member(&v8->heap, address, V8_SCRIPT_SOURCE);
    if (v8->line_starts > LINE_STARTS_MAX) {
        vec_each (other, &v8->scripts)
            vec_free(&other->line_starts);
        v8->line_starts = 0;
    }
    uint32_t length = v8_string_length(&v8->heap, source);
    bool is_read = v8_is_string(&v8->heap, source) && length <= SOURCE_MAX, after_return = false;
    v8_text text = {0};
    vec_push(&script->line_starts, 0);
    for (uint32_t from = 0; from < length && is_read; from += SOURCE_STEP) {
        text.len = 0;
        is_read = v8_string_read(&v8->heap, source, from, MIN(SOURCE_STEP, length - from), &text) &&
                  script->line_starts.len < LINE_STARTS_MAX;
        for (uint32_t i = 0; i < text.len; i++) {
            uint16_t unit = text.at[i];
            if (unit == '\n' && after_return)
                ++*vec_last(&script->line_starts);
            else if (unit == '\n' || unit == '\r' || (unit | 1) == 0x2029)
                vec_push(&script->line_starts, from + i + 1);
            after_return = unit == '\r';
        }
    }
    vec_free(&text);
    if (!v8_has_stayed(&v8->heap, address, V8_SCRIPT_SOURCE, source) || !is_read)
        vec_free(&script->line_starts);
    v8->line_starts += script->line_starts.len;
}

/* Both count from 1. False if the source cannot be read. */
static bool locate(struct v8 *v8, uint32_t row, uint64_t address, uint32_t position, int64_t *line,
                   int64_t *column)
{
    struct v8_script *script = &v8->scripts.at[row];
    if (!script->line_starts.len)
        find_lines(v8, script, address);
    size_t low = 0, high = script->line_starts.len;
    if (!high)
        return false;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(script->line_starts.at[middle] <= position ? &low : &high) = middle;
    }
    *line = (int64_t)low + script->first_line + 1;
    *column =
        (int64_t)position - script->line_starts.at[low] + (low ? 0 : script->first_column) + 1;
    return true;
}

uint32_t v8_line_at(struct v8 *v8, uint32_t row, uint64_t script, uint32_t position)
{
    int64_t line, column;
    return locate(v8, row, script, position, &line, &column) && line > 0 ? (uint32_t)line : 0;
}

/* After a function's locals, its scope has its name, a number, and the name that the parser made up
 * for it. Its position follows those, or from V8 13 comes before the locals. */
static char *read_scope(struct v8_heap *heap, uint64_t scope, uint32_t *position)
{
    const int32_t *at = heap->layout.at;
    int64_t count_at = 8 + 8 * (int64_t)at[V8_SCOPE_LOCAL_COUNT];
    int64_t locals = (uint32_t)v8_integer(v8_word_at(heap, scope, count_at));
    int64_t names = locals > NAMES_IN_PLACE_MAX ? 1 : locals;
    int64_t name_at = 8 + 8 * (at[V8_SCOPE_LOCALS] + names + locals);
    bool comes_first = at[V8_SCOPE_LOCALS] > at[V8_SCOPE_LOCAL_COUNT] + 1;
    uint64_t start = v8_word_at(heap, scope, comes_first ? count_at + 8 : name_at + 24);
    if (!v8_is(heap, scope, V8_TYPE_SCOPE) || !v8_is_integer(start))
        return NULL;
    *position = (uint32_t)v8_integer(start);
    uint64_t name = v8_word_at(heap, scope, name_at);
    if (v8_is_integer(name) || (v8_is_string(heap, name) && !v8_string_length(heap, name)))
        name = v8_word_at(heap, scope, name_at + 16);
    bool is_absent =
        v8_is_integer(name) || (!v8_is_string(heap, name) && v8_type(heap, name) != V8_NO_TYPE);
    return is_absent ? must_strdup("") : v8_string(heap, name);
}

/* The name is spelled as V8 spells it in a perf map, but for the mark of the compiler. */
static uint32_t add_function(struct v8 *v8, uint64_t shared, bool is_top, uint32_t row,
                             uint64_t script)
{
    struct v8_heap *heap = &v8->heap;
    uint32_t position = 0;
    int64_t line, column;
    AUTO_FREE char *own =
        is_top ? must_strdup("")
               : read_scope(heap, v8_member(heap, shared, V8_SHARED_NAME), &position);
    if (!own || v8->functions.len == FUNCTIONS_MAX ||
        !locate(v8, row, script, position, &line, &column))
        return NO_ID;
    AUTO(buffer_free) struct buffer name = {0};
    buffer_printf(&name, "%s %s:%" PRId64, *own ? own : "(anonymous)", v8->scripts.at[row].name,
                  line);
    if (heap->layout.version >= 1100)
        buffer_printf(&name, ":%" PRId64, column);
    vec_push(&v8->functions,
             (struct v8_function){.name = intern_keep(&v8->file->names, buffer_text(&name)),
                                  .script = row,
                                  .line = (uint32_t)MAX(line, 0)});
    return (uint32_t)v8->functions.len - 1;
}

uint32_t v8_function_of(struct v8 *v8, uint64_t shared, uint64_t *script)
{
    struct v8_heap *heap = &v8->heap;
    if (!v8_is_reference(shared))
        return NO_ID;
    *script = v8_member(heap, shared, V8_SHARED_SCRIPT);
    uint32_t row = living_script(v8, *script);
    /* Before V8 12, a debugger puts an object of its own in between. */
    if (row == NO_ID && heap->layout.version < 1200)
        row = living_script(v8, *script = v8_word_at(heap, *script, DEBUG_INFO_SCRIPT));
    uint32_t number = v8_half(heap, shared - 1 + (uint64_t)heap->layout.at[V8_SHARED_NUMBER]);
    uint64_t functions = v8_member(heap, *script, V8_SCRIPT_FUNCTIONS);
    if (row == NO_ID || v8_strong(v8_element(heap, functions, number)) != shared)
        return NO_ID;
    uint32_t function = map_get(&v8->function_of_key, map_pair(row, number));
    if (function == NO_ID && (function = add_function(v8, shared, !number, row, *script)) != NO_ID)
        map_set(&v8->function_of_key, map_pair(row, number), function);
    return function;
}

uint64_t v8_bytecode_of(struct v8 *v8, uint64_t data)
{
    struct v8_heap *heap = &v8->heap;
    if (v8_is(heap, data, V8_TYPE_CODE))
        data = v8_member(heap, data, V8_CODE_DATA);
    if (v8_is(heap, data, V8_TYPE_INTERPRETER_DATA))
        data = v8_word_at(heap, data, INTERPRETER_DATA_BYTECODE);
    return v8_is(heap, data, V8_TYPE_BYTECODE) ? data : 0;
}

bool v8_has_bytecode(struct v8 *v8, uint64_t shared, uint64_t bytecode)
{
    uint64_t data = v8_word_at(&v8->heap, shared, SHARED_DATA);
    return data == bytecode || v8_bytecode_of(v8, data) == bytecode;
}

static void note_owner(struct v8 *v8, uint64_t code, uint64_t shared)
{
    if (v8->owners.len == OWNERS_MAX) {
        v8->owners.len = 0;
        map_free(&v8->owner_of_code);
    }
    uint32_t index = map_intern(&v8->owner_of_code, code, v8->owners.len);
    vec_extend(&v8->owners, (size_t)index + 1);
    v8->owners.at[index] = shared;
}

static bool try_owner(struct v8 *v8, uint64_t shared, uint64_t bytecode, struct v8_code *code)
{
    uint64_t script;
    if (!v8_has_bytecode(v8, shared, bytecode))
        return false;
    code->shared = shared;
    code->function = v8_function_of(v8, shared, &script);
    if (code->function == NO_ID)
        return false;
    v8->recent_script = script;
    note_owner(v8, bytecode, shared);
    return true;
}

static bool try_noted(struct v8 *v8, uint64_t bytecode, uint64_t compiled, struct v8_code *code)
{
    const uint64_t keys[] = {bytecode, compiled};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        uint32_t index = map_get(&v8->owner_of_code, keys[i]);
        if (index != NO_ID && try_owner(v8, v8->owners.at[index], bytecode, code))
            return true;
    }
    return false;
}

/* Notes the owners of a script's baseline code, or else of its bytecode, which takes more reading.
 * False if that has been done since the sample. */
static bool search_script(struct v8 *v8, uint64_t script, bool for_baseline)
{
    struct v8_heap *heap = &v8->heap;
    uint32_t row = living_script(v8, script);
    if (row == NO_ID || v8->scripts.at[row].searched[for_baseline] == heap->read_at)
        return false;
    v8->scripts.at[row].searched[for_baseline] = heap->read_at;
    uint64_t functions = v8_member(heap, script, V8_SCRIPT_FUNCTIONS);
    uint32_t count = v8_length(heap, functions);
    for (int64_t i = 0; i < count && count < FUNCTIONS_MAX; i++) {
        uint64_t weak = v8_word_at(heap, functions, V8_ELEMENTS + 8 * i), shared = v8_strong(weak);
        uint64_t data = weak == shared ? 0 : v8_word_at(heap, shared, SHARED_DATA);
        data = for_baseline ? data : v8_bytecode_of(v8, data);
        if (v8_is_reference(data))
            note_owner(v8, data, shared);
    }
    return true;
}

/* Bytecode does not say whose it is, so the last resort is to ask every function. */
bool v8_find_owner(struct v8 *v8, uint64_t bytecode, uint64_t compiled, struct v8_code *code)
{
    if (try_owner(v8, code->shared, bytecode, code) || try_noted(v8, bytecode, compiled, code))
        return true;
    uint64_t began = clock_now();
    const struct v8_isolate *isolate = v8_isolate_of_page(v8, bytecode);
    if (!isolate || (v8->heap.read_at != v8->searched && began < v8->next_search))
        return false;
    size_t index = (size_t)(isolate - v8->isolates.at);
    bool is_found =
        search_script(v8, v8->recent_script, compiled) && try_noted(v8, bytecode, compiled, code);
    for (size_t i = isolate->list.len; i-- && !is_found;)
        is_found = search_script(v8, v8_strong(v8->isolates.at[index].list.at[i]), compiled) &&
                   try_noted(v8, bytecode, compiled, code);
    uint64_t spent = clock_now() - began;
    v8->searched = v8->heap.read_at;
    if (spent > QUICK_SEARCH)
        v8->next_search = began + 2 * spent;
    return is_found;
}
