#include "report/model/state.h"

#include "libsample/base/clock.h"
#include "report/model/input.h"
#include "report/source/source.h"

#include <errno.h>
#include <sys/stat.h>

static void put(struct sink *sink, const struct record *record)
{
    struct loader *loader = CONTAINER_OF(sink, struct loader, sink);
    loader->fresh = false;
    if (loader->part.run == NO_ID && record->type != RECORD_RUN)
        return;
    if (record->type == RECORD_SAMPLE) {
        samples_put(loader, &record->sample);
        return;
    }
    runs_put(loader, record);
    tables_put(loader, record);
}

static unsigned keep_for(const struct request *request, const struct selection *selection,
                         unsigned keep)
{
    unsigned by = request->by;
    if (by & BY_RUN || request->diff || keep & KEEP_PART)
        keep |= KEEP_RUN;
    if (by & (BY_HOST | BY_CORE))
        keep |= KEEP_HOST;
    if (by & (BY_CPU | BY_CORE))
        keep |= KEEP_CPU;
    if (by & BY_THREAD || selection->specs[SPEC_COMM].len)
        keep |= KEEP_THREAD;
    if (by & BY_PROCESS || keep & KEEP_THREAD)
        keep |= KEEP_PROCESS;
    if (request->inlines)
        keep |= KEEP_INLINES;
    if (request->focus || request->ignore)
        keep &= ~(unsigned)KEEP_LEAVES;
    return keep;
}

struct loader *loader_new(const struct request *request, const struct selection *selection,
                          unsigned keep)
{
    struct loader *loader = xmalloc(sizeof *loader);
    *loader = (struct loader){.sink = {put},
                              .request = request,
                              .selection = selection,
                              .input = "",
                              .part.run = NO_ID,
                              .era = 1,
                              .first_time = UINT64_MAX};
    specs_init(&loader->specs, selection);
    struct profile *profile = &loader->profile;
    profile->keep = keep_for(request, selection, keep);
    profile->by = request->by;
    profile->bucket_ns = keep & KEEP_SECONDS ? NS_PER_S : NS_PER_MS;
    profile->symbols = request_symbols(request);
    bool show_progress = isatty(STDERR_FILENO) && request->view != VIEW_LIVE;
    profile->sources = sources_new(profile->symbols, show_progress ? stderr : NULL);
    return loader;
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
    vec_free(&profile->stacks);
    vec_free(&profile->contexts);
    vec_free(&profile->cells);
    string_vec_free(&profile->warnings);
    sources_free(profile->sources);
    symbols_free(profile->symbols);
}

void loader_free(struct loader *loader)
{
    if (!loader)
        return;
    profile_free(&loader->profile);
    specs_free(&loader->specs);
    part_free(&loader->part);
    sums_free(&loader->sums);
    naming_free(&loader->naming);
    struct interner *interners[] = {
        &loader->strings,     &loader->part_keys,   &loader->event_keys, &loader->process_keys,
        &loader->thread_keys, &loader->kernel_keys, &loader->notice_keys};
    for (size_t i = 0; i < COUNT_OF(interners); i++)
        interner_free(interners[i]);
    map_free(&loader->runs_by_id);
    map_free(&loader->runs_by_host);
    map_free(&loader->images_by_path);
    branches_free(&loader->roots);
    branches_free(&loader->callees);
    vec_each (frames, &loader->frames_by_offset)
        map_free(frames);
    vec_free(&loader->frames_by_offset);
    vec_free(&loader->kernel_bases);
    vec_free(&loader->path);
    vec_free(&loader->notices);
    free(loader);
}

struct sink *loader_begin(struct loader *loader, const char *path)
{
    loader->input = loader_keep(loader, input_name(path));
    loader->profile.inputs++;
    return &loader->sink;
}

void loader_end(struct loader *loader, const struct reader_faults *faults)
{
    samples_flush(loader);
    part_free(&loader->part);
    trust_note_faults(loader, faults);
    loader->fresh = false;
}

/* Folded text has no run id to betray a repeat. */
static bool is_repeat(struct interner *files, const char *path)
{
    struct stat status;
    if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(path, &status)) != 0)
        return false;
    uint64_t identity[] = {status.st_dev, status.st_ino};
    size_t known = files->items.len;
    return intern(files, identity, sizeof identity) < known;
}

bool loader_read(struct loader *loader, struct error *error)
{
    AUTO(interner_free) struct interner files = {0};
    vec_each (path, &loader->selection->inputs) {
        if (is_repeat(&files, *path)) {
            trust_note(loader, "%s was given twice, and is counted once; name each recording once",
                       input_name(*path));
            continue;
        }
        struct reader_faults faults;
        if (!input_stream(*path, symbols_search(loader->profile.symbols),
                          loader_begin(loader, *path), &faults, error)) {
            /* The newest of some rotated files may not have been written to yet. */
            if (error->code != ENODATA || loader->selection->inputs.len == 1)
                return false;
            faults.unfinished_runs = 1;
        }
        loader_end(loader, &faults);
    }
    loader_profile(loader);
    return holdings_check(loader, error);
}

struct profile *loader_profile(struct loader *loader)
{
    if (loader->fresh)
        return &loader->profile;
    samples_flush(loader);
    naming_update(loader);
    filter_apply(loader);
    naming_weigh(loader);
    trust_assess(loader);
    loader->fresh = true;
    return &loader->profile;
}

void loader_forget_samples(struct loader *loader)
{
    samples_flush(loader);
    sums_free(&loader->sums);
    loader->era++;
    loader->fresh = false;
    vec_each (event, &loader->profile.events)
        event->recorded = (struct amount){0};
}
