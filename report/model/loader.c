#include "report/model/state.h"

#include "report/model/input.h"
#include "report/symbols/source/source.h"

#include <errno.h>
#include <sys/stat.h>

static void put(struct sink *sink, const struct record *record)
{
    struct loader *loader = CONTAINER_OF(sink, struct loader, sink);
    loader->fresh = false;
    if (loader->part.run == NO_ID && record->type != RECORD_RUN)
        return;
    if (record->type == RECORD_SAMPLE) {
        (loader->options->latency ? latency_put : samples_put)(loader, &record->sample);
        return;
    }
    if (record->type == RECORD_BRANCH && loader->profile.keep & KEEP_BRANCHES)
        samples_put_branch(loader, &record->branch);
    if (record->type == RECORD_REGION && loader->profile.keep & KEEP_DATA)
        hardware_add_region(loader, &record->region);
    if (record->type == RECORD_WAIT)
        samples_put_wait(loader, &record->wait);
    runs_put(loader, record);
    tables_put(loader, record);
}

static unsigned keep_for(const struct load_options *options, const struct operands *operands)
{
    unsigned by = options->by, keep = options->keep;
    if (by & BY_RUN || keep & KEEP_PART)
        keep |= KEEP_RUN;
    if (by & (BY_HOST | BY_CORE))
        keep |= KEEP_HOST;
    if (by & (BY_CPU | BY_CORE))
        keep |= KEEP_CPU;
    if (by & BY_THREAD || keep & KEEP_SPANS || operands->specs[SPEC_COMM].len)
        keep |= KEEP_THREAD;
    if (by & BY_PROCESS || keep & KEEP_THREAD)
        keep |= KEEP_PROCESS;
    if (options->inlines)
        keep |= KEEP_INLINES;
    if (options->filters.focus || options->filters.ignore || options->filters.hide ||
        options->filters.mine)
        keep &= ~(unsigned)KEEP_LEAVES;
    return keep;
}

static void sums_free(struct sums *sums)
{
    interner_free(&sums->contexts);
    dense_map_free(&sums->by_stack);
    vec_free(&sums->cells);
    vec_free(&sums->cuts);
}

struct loader *loader_new(const struct load_options *options, const struct operands *operands,
                          struct timed_sink *timed)
{
    struct loader *loader = must_malloc(sizeof *loader);
    *loader = (struct loader){.sink = {put},
                              .timed = timed,
                              .options = options,
                              .operands = operands,
                              .input = "",
                              .part = {.run = NO_ID, .off_cpu = NO_ID, .wall = NO_ID},
                              .generation = 1};
    specs_init(&loader->specs, operands);
    struct selection *profile = &loader->profile;
    profile->options = options;
    profile->keep = keep_for(options, operands);
    profile->by = options->by;
    profile->symbols = symbols_new(&options->symbols);
    profile->sources = sources_new(profile->symbols, options->symbols.progress ? stderr : NULL);
    return loader;
}

static void profile_free(struct selection *profile)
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
    vec_free(&profile->spans);
    vec_free(&profile->branches);
    vec_free(&profile->accesses);
    vec_free(&profile->waker_stacks);
    vec_free(&profile->cell_of);
    string_vec_free(&profile->warnings);
    string_vec_free(&profile->details);
    string_vec_free(&profile->hints);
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
    hiding_free(&loader->hiding);
    hardware_free(&loader->hardware);
    vec_free(&loader->waits.clues);
    vec_free(&loader->waits.waker_stacks);
    map_free(&loader->waits.waker_ids);
    map_free(&loader->spans.by_id);
    vec_free(&loader->spans.marks);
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
    dense_map_free(&loader->roots);
    dense_map_free(&loader->callees);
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
    latency_flush(loader);
    samples_flush(loader);
    hardware_end_part(loader);
    part_free(&loader->part);
    warnings_note_faults(loader, faults);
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

static bool read_inputs(struct loader *loader, struct error *error)
{
    AUTO(interner_free) struct interner files = {0};
    vec_each (path, &loader->operands->inputs) {
        if (is_repeat(&files, *path)) {
            warnings_note(loader,
                          "%s was given twice, and is counted once; name each recording once",
                          input_name(*path));
            continue;
        }
        struct reader_faults faults;
        if (!input_stream(*path, symbols_search(loader->profile.symbols),
                          loader_begin(loader, *path), &faults, error)) {
            /* The newest of some rotated files may not have been written to yet. */
            if (error->code != ENODATA || loader->operands->inputs.len == 1)
                return false;
            faults.unfinished_runs = 1;
        }
        loader_end(loader, &faults);
    }
    return true;
}

static bool finish(struct loader *loader, struct error *error)
{
    loader_profile(loader);
    return explain_no_match(loader, error);
}

bool loader_read(struct loader *loader, struct error *error)
{
    return read_inputs(loader, error) && finish(loader, error);
}

bool loader_read_pair(struct loader *old, struct loader *new, struct error *error)
{
    if (!read_inputs(new, error))
        return false;
    if (!read_inputs(old, error))
        return error_prefix(error, "the old side");
    if (new->profile.keep & KEEP_INLINES || new->options->filters.mine) {
        naming_share_inlines(old, new);
        naming_share_inlines(new, old);
    }
    return (finish(new, error) || error_prefix(error, "the new side")) &&
           (finish(old, error) || error_prefix(error, "the old side"));
}

struct selection *loader_profile(struct loader *loader)
{
    if (loader->fresh)
        return &loader->profile;
    samples_flush(loader);
    naming_update(loader);
    spans_select(loader);
    filter_apply(loader);
    naming_weigh(loader);
    warnings_update(loader);
    loader->fresh = true;
    return &loader->profile;
}

void loader_options_changed(struct loader *loader)
{
    loader->profile.keep &= ~(unsigned)KEEP_INLINES;
    loader->profile.keep |= keep_for(loader->options, loader->operands) & KEEP_INLINES;
    loader->fresh = false;
}

void loader_forget_samples(struct loader *loader)
{
    samples_flush(loader);
    sums_free(&loader->sums);
    hardware_free(&loader->hardware);
    loader->hardware = (struct hardware){0};
    loader->generation++;
    loader->fresh = false;
    vec_each (event, &loader->profile.events)
        event->recorded = (struct amount){0};
}
