/* Node's entry in the table of runtimes. */
#include "libsample/runtime/v8/v8.h"
#include "libsample/base/text.h"

static void *examine(struct binary *binary, const char **refusal)
{
    struct v8_layout layout;
    return v8_layout_read(binary, &layout, refusal)
               ? memcpy(must_malloc(sizeof layout), &layout, sizeof layout)
               : NULL;
}

static void *attach(struct jit_file *file, const void *layout,
                    uint64_t bias __attribute__((unused)))
{
    struct v8 *v8 = must_malloc(sizeof *v8);
    *v8 = (struct v8){.file = file,
                      .heap = {.fd = file->fd, .layout = *(const struct v8_layout *)layout}};
    /* Samples can be trusted only from the time when collections are first counted. */
    v8_advance(v8, clock_now());
    v8_survey(v8);
    return v8;
}

static uint64_t look_up(struct jit_file *file, uint64_t address, uint64_t time)
{
    struct v8 *v8 = file->runtime;
    uint32_t index = v8_code_at(v8, address, time);
    return index == NO_ID ? time : v8->codes.at[index].checked;
}

static bool names_own(struct jit_file *file, uint64_t address, uint64_t time)
{
    struct v8 *v8 = file->runtime;
    if (!v8->heap.layout.is_stripped)
        return false;
    v8_advance(v8, time);
    if (!v8->isolates.len)
        v8_survey(v8);
    bool is_builtin = v8_known_at(v8, address, time) != NO_ID ||
                      v8_builtin_at(v8, address, &(struct v8_code){0}, NULL);
    return is_builtin && v8_code_at(v8, address, time) != NO_ID;
}

/* V8 puts the kind of code and a mark for its compiler before a function's name and place, as in
 * "JS:*hot /app.js:1:13". */
static bool is_spelling(const char *written, const char *name)
{
    const char *rest = strchr(written, ':');
    if (!rest)
        return false;
    rest++;
    if (*rest == 'o' && rest[1] && strchr("*+", rest[1]))
        rest++;
    rest += strspn(rest, "~^+*'");
    if (*rest == ' ' && starts_with(name, "(anonymous)"))
        name += strlen("(anonymous)");
    return !strcmp(rest, name);
}

static void detach(struct jit_file *file)
{
    struct v8 *v8 = file->runtime;
    vec_each (isolate, &v8->isolates)
        v8_isolate_free(isolate);
    vec_each (script, &v8->scripts)
        vec_free(&script->line_starts);
    free(v8->heap.lines);
    vec_free(&v8->isolates);
    vec_free(&v8->scripts);
    vec_free(&v8->functions);
    vec_free(&v8->owners);
    vec_free(&v8->builtins);
    vec_free(&v8->codes);
    vec_free(&v8->shapes);
    map_free(&v8->script_of_key);
    map_free(&v8->function_of_key);
    map_free(&v8->owner_of_code);
    map_free(&v8->interpreters);
    map_free(&v8->misses);
    map_free(&v8->leaves);
    map_free(&v8->rule_of_shape);
    interner_free(&v8->rules);
    free(v8);
}

const struct memory_reader v8_reader = {.symbol = "v8dbg_SmiTag",
                                        .examine = examine,
                                        .attach = attach,
                                        .look_up = look_up,
                                        .rule = v8_rule,
                                        .names_own = names_own,
                                        .is_spelling = is_spelling,
                                        .sites = v8_sites,
                                        .detach = detach};
