/* The path of one sample. Most of its cost is waiting for memory, so samples are summed in batches.
 */
#include "report/model/state.h"

#include "libsample/format/waits.h"

static uint32_t enter_frame(struct loader *loader, struct part_frame *frame)
{
    if (frame->id != NO_ID)
        return frame->id;
    const struct part_image *image = &loader->part.images.at[frame->image];
    uint64_t offset = frame->offset + image->shift;
    if (image->kind == IMAGE_NAMES)
        offset = map_get(&loader->part.names, map_pair(frame->image, (uint32_t)frame->offset));
    uint32_t fresh = (uint32_t)loader->profile.frames.len;
    frame->id = map_intern(&loader->frames_by_offset.at[image->id], offset, fresh);
    if (frame->id == fresh)
        vec_push(&loader->profile.frames,
                 (struct profile_frame){.image = image->id, .offset = offset, .file = ""});
    return frame->id;
}

static struct part_link *link_of(const struct part *part, uint32_t stack, bool whole)
{
    return whole ? &part->stacks.at[stack].whole : &part->stacks.at[stack].shown;
}

/* Its callers that are new are entered too, outermost first. */
static uint32_t enter_stack(struct loader *loader, uint32_t leaf, bool whole)
{
    struct part *part = &loader->part;
    bool leaf_only = !whole && loader->profile.keep & KEEP_LEAVES;
    uint32_t known = leaf;
    for (; known != NO_ID && link_of(part, known, whole)->id == NO_ID;
         known = leaf_only ? NO_ID : link_of(part, known, whole)->parent)
        vec_push(&loader->path, known);
    uint32_t parent = known == NO_ID ? NO_ID : link_of(part, known, whole)->id;
    while (loader->path.len) {
        uint32_t stack = loader->path.at[--loader->path.len], cut = part->stacks.at[stack].cut;
        struct part_link *link = link_of(part, stack, whole);
        uint32_t frame = enter_frame(loader, &part->frames.at[link->frame]);
        parent = link->id =
            trie_variant(&loader->trie, &loader->profile.stacks, parent, frame, cut);
        if (link->id == loader->profile.cuts.len)
            vec_push(&loader->profile.cuts, (uint8_t)cut);
    }
    return parent;
}

uint32_t samples_find_stack(struct loader *loader, uint32_t leaf)
{
    return enter_stack(loader, leaf, false);
}

uint32_t samples_find_whole(struct loader *loader, uint32_t leaf)
{
    return enter_stack(loader, leaf, true);
}

uint32_t samples_find_sum(struct loader *loader, uint32_t context, uint32_t stack, uint32_t whole)
{
    struct profile *profile = &loader->profile;
    uint32_t sum =
        dense_map_intern(&loader->sums_by_stack, whole, context, (uint32_t)profile->sums.len);
    if (sum == profile->sums.len)
        vec_push(&profile->sums, (struct profile_sum){context, stack, .whole = whole});
    return sum;
}

/* Gives the sample the profile's stacks in place of the part's. */
static void enter_stacks(struct loader *loader, struct pending *sample)
{
    uint32_t leaf = sample->stack;
    sample->whole = sample->stack = samples_find_stack(loader, leaf);
    if (loader->profile.keep & KEEP_WHOLE)
        sample->whole = samples_find_whole(loader, leaf);
}

static void prefetch_leaf(const struct loader *loader, const struct part_stack *stack)
{
    const struct part_frame *frame = &loader->part.frames.at[stack->shown.frame];
    const struct part_image *image = &loader->part.images.at[frame->image];
    map_prefetch(&loader->frames_by_offset.at[image->id], frame->offset + image->shift);
}

/* Each pass prefetches what the next one reads. */
FLATTEN void samples_flush(struct loader *loader)
{
    struct profile *profile = &loader->profile;
    struct pending *end = loader->pending + loader->pending_count;
    loader->pending_count = 0;
    for (struct pending *sample = loader->pending; sample < end; sample++)
        if (loader->part.stacks.at[sample->stack].shown.id == NO_ID)
            prefetch_leaf(loader, &loader->part.stacks.at[sample->stack]);
    for (struct pending *sample = loader->pending; sample < end; sample++) {
        enter_stacks(loader, sample);
        if (sample->whole < loader->sums_by_stack.first.len)
            __builtin_prefetch(&loader->sums_by_stack.first.at[sample->whole]);
    }
    for (struct pending *sample = loader->pending; sample < end; sample++) {
        sample->is.sum = samples_find_sum(loader, sample->context, sample->stack, sample->whole);
        __builtin_prefetch(&profile->sums.at[sample->is.sum].amount);
    }
    for (struct pending *sample = loader->pending; sample < end; sample++) {
        amount_add(&profile->sums.at[sample->is.sum].amount, sample->is.amount);
        if (profile->keep & KEEP_TIMED_SAMPLES)
            timed_add(&profile->timed, &sample->is);
    }
}

uint32_t samples_enter_context(struct loader *loader, struct profile_context context, bool wanted,
                               bool has_stacks)
{
    struct profile *profile = &loader->profile;
    struct {
        struct profile_context context;
        uint16_t wanted, has_stacks;
    } key = {context, wanted, has_stacks};
    uint32_t id = intern(&loader->context_keys, &key, sizeof key);
    if (id == profile->contexts.len) {
        vec_push(&profile->contexts, context);
        vec_push(&profile->totals,
                 (struct context_totals){.wanted = wanted, .has_stacks = has_stacks});
    }
    return id;
}

static uint32_t find_context(struct loader *loader, const struct part_thread *thread)
{
    struct profile *profile = &loader->profile;
    const struct part *part = &loader->part;
    const struct part_process *process = &part->processes.at[thread->process];
    const struct part_event *event = &part->events.at[thread->key.event];
    struct spec *specs = profile->specs.of;
    bool by_process = spec_passes_number(&specs[SPEC_TGID], process->pid);
    bool by_thread = spec_passes_number(&specs[SPEC_TID], thread->tid);
    bool by_cpu = spec_passes_number(&specs[SPEC_CPU], thread->key.cpu);
    uint32_t host_run = profile->keep & KEEP_HOST ? part->host_run : NO_ID;
    struct profile_context context = {
        .event = wait_is_ready(thread->key.wait) ? NO_ID : event->id,
        .process = process->id,
        .run = profile->keep & KEEP_RUN ? part->run : host_run,
        .thread = thread->id,
        .cpu = profile->keep & KEEP_CPU ? thread->key.cpu : NO_ID,
        .part = profile->keep & KEEP_PART ? part->number : NO_ID,
        .wait = thread->key.wait,
        .call = thread->key.call - 1,
        .span = thread->key.span,
        .running = thread->key.running,
        .in_wall = event->in_wall,
    };
    return samples_enter_context(loader, context, by_process && by_thread && by_cpu,
                                 event->flags & EVENT_STACKS);
}

uint32_t samples_find_context(struct loader *loader, uint32_t row, struct context_key key)
{
    const struct profile *profile = &loader->profile;
    struct part_thread *thread = &loader->part.threads.at[row];
    if (!(profile->keep & KEEP_CPU) && !spec_given(&profile->specs.of[SPEC_CPU]))
        key.cpu = NO_ID;
    if (!(profile->keep & KEEP_SPAN_SUMS))
        key.span = NO_ID;
    if (thread->generation != loader->generation || memcmp(&thread->key, &key, sizeof key) != 0) {
        thread->generation = loader->generation;
        thread->key = key;
        thread->context = find_context(loader, thread);
    }
    return thread->context;
}

static bool is_in_time(const struct profile *profile, uint64_t time)
{
    return profile->options->time.from <= time && time < profile->options->time.to;
}

static bool is_asked_for(const struct part_event *event)
{
    return event->id != NO_ID || event->in_wall;
}

static void add_pending(struct loader *loader, uint32_t context, uint32_t stack, struct timed is)
{
    loader->profile.time_matched = true;
    if (!loader->profile.totals.at[context].wanted)
        return;
    if (loader->pending_count == PENDING_MAX)
        samples_flush(loader);
    __builtin_prefetch(&loader->part.stacks.at[stack]);
    loader->pending[loader->pending_count++] = (struct pending){context, stack, .is = is};
}

static void put_in_history(struct loader *loader, const struct record_sample *sample,
                           uint32_t context, uint32_t span)
{
    struct pending at = {.stack = sample->stack};
    enter_stacks(loader, &at);
    uint32_t sum = samples_find_sum(loader, context, at.stack, at.whole);
    history_put_sample(loader, sample->thread,
                       (struct past_sample){sample->time, sample->weight, sum, span});
}

void samples_put(struct loader *loader, const struct record_sample *sample, uint32_t running)
{
    struct profile *profile = &loader->profile;
    struct profile_run *run = &profile->runs.at[loader->part.run];
    const struct part_event *event = &loader->part.events.at[sample->event];
    struct amount amount = {event->flags & EVENT_COUNTED ? sample->weight : 1, sample->weight};
    run->samples = sum_of(run->samples, amount.samples);
    run->to = MAX(run->to, sample->time);
    if (!is_asked_for(event))
        return;
    uint32_t span = sample->span ? spans_find(loader, sample->span) : NO_ID;
    uint32_t context = samples_find_context(
        loader, sample->thread,
        (struct context_key){sample->event, sample->cpu, NO_ID, span, running});
    amount_add(&profile->totals.at[context].recorded, amount);
    profile->totals.at[context].squares += (double)amount.weight * (double)amount.weight;
    if (profile->elapsed != NO_ID && event->in_wall)
        put_in_history(loader, sample, context, span);
    if (!is_in_time(profile, sample->time))
        return;
    add_pending(loader, context, sample->stack,
                (struct timed){sample->time, .amount = amount, .waker = NO_ID, .span = span});
    if (event->flags & EVENT_DATA && profile->keep & KEEP_DATA &&
        profile->totals.at[context].wanted) {
        struct pending at = {.stack = sample->stack};
        enter_stacks(loader, &at);
        hardware_add_access(loader, samples_find_sum(loader, context, at.stack, at.whole), sample,
                            amount);
    }
}

static bool wants_sums(struct sink *sink)
{
    const struct loader *loader = CONTAINER_OF(sink, struct loader, sink);
    const struct profile *profile = &loader->profile;
    unsigned more = KEEP_TIMED_SAMPLES | KEEP_RUNNING | KEEP_DATA | KEEP_CPU | KEEP_SPANS |
                    KEEP_SPAN_SUMS | KEEP_SQUARES;
    return loader->part.run != NO_ID && !(profile->keep & more) && profile->elapsed == NO_ID &&
           !spec_given(&profile->specs.of[SPEC_CPU]) && !profile->options->time.from &&
           profile->options->time.to == UINT64_MAX;
}

/* A group is a context. */
static uint32_t group_of(struct sink *sink, uint32_t thread, uint32_t event)
{
    struct loader *loader = CONTAINER_OF(sink, struct loader, sink);
    return is_asked_for(&loader->part.events.at[event])
               ? samples_find_context(loader, thread,
                                      (struct context_key){event, NO_ID, NO_ID, NO_ID, 1})
               : NO_ID;
}

static void put_sum(struct sink *sink, const struct sample_sum *sum)
{
    struct loader *loader = CONTAINER_OF(sink, struct loader, sink);
    struct profile_run *run = &loader->profile.runs.at[loader->part.run];
    const struct part_event *event = &loader->part.events.at[sum->event];
    struct amount amount = {event->flags & EVENT_COUNTED ? sum->weight : sum->count, sum->weight};
    run->samples = sum_of(run->samples, amount.samples);
    if (sum->group == NO_ID)
        return;
    amount_add(&loader->profile.totals.at[sum->group].recorded, amount);
    add_pending(loader, sum->group, sum->stack, (struct timed){.amount = amount});
}

static void put_latest(struct sink *sink, uint64_t time)
{
    struct loader *loader = CONTAINER_OF(sink, struct loader, sink);
    struct profile_run *run = &loader->profile.runs.at[loader->part.run];
    run->to = MAX(time, run->to);
}

const struct summing samples_summing = {wants_sums, group_of, put_sum, put_latest};

void samples_put_branch(struct loader *loader, const struct record_branch *branch)
{
    struct part *part = &loader->part;
    const struct part_event *event = &part->events.at[branch->event];
    if (!is_asked_for(event) || !is_in_time(&loader->profile, branch->time))
        return;
    uint32_t context = samples_find_context(
        loader, branch->thread, (struct context_key){branch->event, NO_ID, NO_ID, NO_ID, 1});
    if (!loader->profile.totals.at[context].wanted)
        return;
    uint32_t from = enter_frame(loader, &part->frames.at[branch->from]);
    uint32_t to = enter_frame(loader, &part->frames.at[branch->to]);
    uint32_t next =
        branch->next == NO_ID ? NO_ID : enter_frame(loader, &part->frames.at[branch->next]);
    hardware_add_branch(loader,
                        (struct profile_branch){from, to, next, branch->count, branch->mispredicted,
                                                branch->predicted, context});
}
