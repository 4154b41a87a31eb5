#include "report/model/state.h"

#include "libsample/base/clock.h"
#include "report/model/input.h"
#include "report/symbols/paths.h"
#include "report/symbols/source/source.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <sys/stat.h>

enum {
    MOST_TIMED = 400000 /* entries of the timed store: as many as a page can hold */
};

void loader_note_weighing(struct loader *loader, double weight, const char *format, ...)
{
    char text[4096], shape[sizeof text];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);

    size_t length = 0;
    for (const char *c = text; *c; c++)
        if (!isdigit((unsigned char)*c) && *c != ',' && *c != '.')
            shape[length++] = *c;
    uint32_t id = intern(&loader->notice_keys, shape, length);
    if (id == loader->profile.notices.len)
        vec_push(&loader->profile.notices,
                 (struct notice){loader_keep(loader, text), .weight = weight});
    else if (strcmp(loader->profile.notices.at[id].text, text) != 0)
        loader->profile.notices.at[id].others++;
}

static void begin_change(struct loader *loader)
{
    if (loader->fresh)
        waits_show_open(loader, false);
    loader->fresh = false;
}

static void put(struct sink *sink, const struct record *record)
{
    struct loader *loader = CONTAINER_OF(sink, struct loader, sink);
    unsigned keep = loader->profile.keep;
    begin_change(loader);
    if (loader->part.run == NO_ID && record->type != RECORD_RUN)
        return;
    if (record->type == RECORD_SAMPLE && keep & KEEP_RUNNING) {
        latency_put(loader, &record->sample);
    } else if (record->type == RECORD_SAMPLE) {
        samples_put(loader, &record->sample, 1);
    } else if (record->type == RECORD_WAIT) {
        waits_put(loader, &record->wait);
    } else if (record->type == RECORD_MEMORY) {
        memory_put(loader, &record->memory);
    } else if (record->type == RECORD_BRANCH && keep & KEEP_BRANCHES) {
        samples_put_branch(loader, &record->branch);
    } else if (record->type == RECORD_REGION && keep & KEEP_DATA) {
        hardware_add_region(loader, &record->region);
    } else {
        runs_put(loader, record);
        tables_put(loader, record);
    }
}

static unsigned with_implied(unsigned keep)
{
    keep = keep & KEEP_WHOLE ? (keep | KEEP_OWNERS) & ~(unsigned)KEEP_LEAVES : keep;
    keep |= keep & KEEP_PART ? KEEP_RUN : 0;
    keep |= keep & KEEP_SPANS ? KEEP_THREAD : 0;
    keep |= keep & KEEP_THREAD ? KEEP_PROCESS : 0;
    return keep | (keep & KEEP_FOREIGN ? KEEP_INLINES : 0);
}

struct loader *loader_new(const struct load_options *options, const struct operands *operands)
{
    struct loader *loader = must_malloc(sizeof *loader);
    *loader = (struct loader){.sink = {put},
                              .operands = operands,
                              .profile = {options, with_implied(options->keep), .wall = NO_ID,
                                          .elapsed = NO_ID, .runtime_frame = NO_ID},
                              .input = "",
                              .part = {.run = NO_ID, .off_cpu = NO_ID},
                              .generation = 1};
    struct profile *profile = &loader->profile;
    profile->timed.step_ns = profile->keep & KEEP_SECONDS ? NS_PER_S : 0;
    profile->timed.most = profile->keep & (KEEP_SECONDS | KEEP_EXACT) ? 0 : MOST_TIMED;
    memset(profile->memory.events, 0xff, sizeof profile->memory.events);
    specs_init(&profile->specs, operands);
    profile->paths = must_calloc(1, sizeof *profile->paths);
    profile->symbols = symbols_new(&options->symbols);
    profile->sources = sources_new(profile->symbols, options->symbols.progress ? stderr : NULL);
    return loader;
}

static void free_samples(struct loader *loader)
{
    struct profile *profile = &loader->profile;
    vec_free(&profile->contexts);
    vec_free(&profile->totals);
    vec_free(&profile->sums);
    vec_free(&profile->branches);
    vec_free(&profile->accesses);
    timed_clear(&profile->timed);
    history_free(loader);
    interner_free(&loader->context_keys);
    dense_map_free(&loader->sums_by_stack);
    hardware_free(&loader->hardware);
}

static void profile_free(struct profile *profile)
{
    vec_each (run, &profile->runs) {
        vec_free(&run->meta);
        vec_free(&run->labels);
        vec_free(&run->events);
    }
    vec_free(&profile->runs);
    vec_free(&profile->events);
    vec_free(&profile->images);
    vec_free(&profile->processes);
    vec_free(&profile->threads);
    vec_free(&profile->functions);
    vec_free(&profile->frames);
    vec_free(&profile->inlined);
    vec_free(&profile->stacks);
    vec_free(&profile->cuts);
    vec_free(&profile->wakers);
    vec_free(&profile->calls);
    vec_free(&profile->spans);
    vec_free(&profile->span_order);
    vec_free(&profile->notices);
    specs_free(&profile->specs);
    short_paths_free(profile->paths);
    free(profile->paths);
    sources_free(profile->sources);
    symbols_free(profile->symbols);
}

void loader_free(struct loader *loader)
{
    if (!loader)
        return;
    free_samples(loader);
    memory_free(loader);
    profile_free(&loader->profile);
    part_free(&loader->part);
    naming_free(&loader->naming);
    waits_free(&loader->waits);
    map_free(&loader->spans_by_id);
    vec_free(&loader->latency.held);
    vec_free(&loader->latency.seen);
    struct interner *interners[] = {
        &loader->strings,     &loader->part_keys,   &loader->event_keys, &loader->process_keys,
        &loader->thread_keys, &loader->kernel_keys, &loader->notice_keys};
    for (size_t i = 0; i < COUNT_OF(interners); i++)
        interner_free(interners[i]);
    map_free(&loader->runs_by_id);
    map_free(&loader->runs_by_host);
    map_free(&loader->threads_by_key);
    map_free(&loader->images_by_path);
    trie_free(&loader->trie);
    vec_each (frames, &loader->frames_by_offset)
        map_free(frames);
    vec_free(&loader->frames_by_offset);
    vec_free(&loader->kernel_bases);
    vec_free(&loader->path);

    free(loader);
}

struct sink *loader_begin(struct loader *loader, const char *path)
{
    loader->input = loader_keep(loader, input_name(path));
    loader->profile.inputs++;
    return &loader->sink;
}

void loader_end_part(struct loader *loader)
{
    latency_flush(loader);
    samples_flush(loader);
    hardware_end_part(loader);
    memory_end_part(loader);
    part_free(&loader->part);
}

void loader_end(struct loader *loader, const struct reader_faults *faults)
{
    begin_change(loader);
    if (faults->missing_chunks)
        memory_note_gap(loader);
    loader_end_part(loader);
    AUTO(string_vec_free) string_vec warnings = {0};
    input_warn_of_faults(loader->input, faults, &warnings);
    vec_each (warning, &warnings)
        loader_note(loader, "%s", *warning);
    loader->profile.damaged |= reader_faults_any(faults);
}

/* Folded text has no run id to betray a repeat. */
static bool is_repeat(struct interner *files, const char *path)
{
    struct stat status;
    if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(path, &status)) != 0)
        return false;
    uint64_t identity[] = {status.st_dev, status.st_ino};
    return !intern_new(files, identity, sizeof identity);
}

bool loader_read(struct loader *loader, struct error *error)
{
    AUTO(interner_free) struct interner files = {0};
    loader->sink.summing = &samples_summing;
    const string_vec *inputs = &loader->operands->inputs;
    AUTO_FREE uint32_t *order = input_order(inputs);
    for (size_t i = 0; i < inputs->len; i++) {
        const char *path = inputs->at[order[i]];
        if (is_repeat(&files, path)) {
            loader_note(loader, "%s was given twice, and is counted once; name each recording once",
                        input_name(path));
            continue;
        }
        struct reader_faults faults;
        if (!input_stream(path, symbols_search(loader->profile.symbols), loader_begin(loader, path),
                          &faults, error)) {
            /* The newest of some rotated files may not have been written to yet. */
            if (error->code != ENODATA || inputs->len == 1)
                return false;
            faults.unfinished_runs = 1;
        }
        loader_end(loader, &faults);
    }
    return true;
}

bool loader_read_pair(struct loader *old, struct loader *new, struct error *error)
{
    if (!loader_read(new, error))
        return false;
    if (!loader_read(old, error))
        return error_prefix(error, "the old side");
    if (old->profile.keep & new->profile.keep & KEEP_INLINES) {
        naming_share_inlines(old, new);
        naming_share_inlines(new, old);
    }
    return true;
}

const struct profile *loader_profile(struct loader *loader)
{
    if (!loader->fresh) {
        samples_flush(loader);
        memory_settle(loader);
        waits_show_open(loader, true);
        history_settle(loader);
        idle_mark_threads(&loader->profile);
        spans_nest(&loader->profile);
        naming_update(loader);
        namesakes_update(loader);
        loader->fresh = true;
    }
    return &loader->profile;
}

bool loader_keep_more(struct loader *loader, unsigned keep)
{
    if (!(keep & ~loader->profile.keep))
        return false;
    begin_change(loader);
    loader->profile.keep |= with_implied(keep);
    return true;
}

void loader_forget_samples(struct loader *loader)
{
    begin_change(loader);
    samples_flush(loader);
    free_samples(loader);
    memory_forget(loader);
    vec_each (wait, &loader->waits.open)
        wait->context = NO_ID;
    loader->generation++;
}
