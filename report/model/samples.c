/* The path of one sample. Most of its cost is waiting for memory, so samples are summed in batches.
 */
#include "report/model/state.h"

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

/* Enters those of its callers that are new, outermost first. */
static void enter_stack(struct loader *loader, uint32_t leaf)
{
    struct part *part = &loader->part;
    bool leaf_only = loader->profile.keep & KEEP_LEAVES;
    uint32_t known = leaf;
    do {
        vec_push(&loader->path, known);
        known = leaf_only ? NO_ID : part->stacks.at[known].parent;
    } while (known != NO_ID && part->stacks.at[known].id == NO_ID);

    uint32_t parent = known == NO_ID ? NO_ID : part->stacks.at[known].id;
    while (loader->path.len) {
        struct part_stack *stack = &part->stacks.at[loader->path.at[--loader->path.len]];
        uint32_t frame = enter_frame(loader, &part->frames.at[stack->frame]);
        parent = stack->id = tables_stack(loader, parent, frame);
    }
}

/* Each pass fetches what the next one reads. */
void samples_flush(struct loader *loader)
{
    struct sums *sums = &loader->sums;
    struct pending *end = loader->pending + loader->pending_count;
    loader->pending_count = 0;
    for (struct pending *sample = loader->pending; sample < end; sample++) {
        const struct part_stack *stack = &loader->part.stacks.at[sample->stack];
        uint64_t *cuts = &loader->profile.cuts[stack->cut];
        if (sample->has_callers)
            *cuts = sum_of(*cuts, sample->amount.samples);
        if (sample->context == NO_ID)
            continue;
        if (stack->id == NO_ID)
            enter_stack(loader, sample->stack);
        sample->stack = stack->id;
        if (sample->stack < sums->by_stack.first.len)
            __builtin_prefetch(&sums->by_stack.first.at[sample->stack]);
    }
    uint32_t cells[PENDING_MAX];
    for (struct pending *sample = loader->pending; sample < end; sample++) {
        if (sample->context == NO_ID)
            continue;
        uint32_t cell = cells[sample - loader->pending] =
            sums_cell(sums, sample->context, sample->stack);
        __builtin_prefetch(&sums->cells.at[cell].amount);
    }
    for (struct pending *sample = loader->pending; sample < end; sample++)
        if (sample->context != NO_ID)
            amount_add(&sums->cells.at[cells[sample - loader->pending]].amount, sample->amount);
}

/* Widens the buckets until the timeline has room for this time too. */
static void stretch_timeline(struct loader *loader, uint64_t time)
{
    if (time < loader->first_time)
        loader->first_time = time;
    if (time > loader->last_time)
        loader->last_time = time;
    uint64_t width = loader->profile.bucket_ns;
    while (loader->last_time / width - loader->first_time / width >= TIMELINE_BUCKETS)
        width *= 2;
    if (width == loader->profile.bucket_ns)
        return;
    loader->profile.bucket_ns = width;
    samples_flush(loader);
    sums_coarsen(&loader->sums, width);
    loader->era++;
}

static uint64_t bucket_of(struct loader *loader, const struct profile_run *run, uint64_t time)
{
    if (loader->profile.keep & KEEP_SECONDS)
        time += run->started;
    else if (loader->profile.keep & KEEP_TIMELINE)
        stretch_timeline(loader, time);
    else
        return 0;
    return time - time % loader->profile.bucket_ns;
}

/* NO_ID if the specifications reject it. */
static uint32_t find_context(struct loader *loader, const struct part_thread *thread)
{
    const struct part *part = &loader->part;
    const struct part_process *process = &part->processes.at[thread->process];
    struct spec *specs = loader->specs.of;
    bool by_process = spec_passes_number(&specs[SPEC_TGID], process->pid);
    bool by_thread = spec_passes_number(&specs[SPEC_TID], thread->tid);
    bool by_cpu = spec_passes_number(&specs[SPEC_CPU], thread->cpu);
    if (!by_process || !by_thread || !by_cpu)
        return NO_ID;

    unsigned keep = loader->profile.keep;
    uint32_t host_run = keep & KEEP_HOST ? part->host_run : NO_ID;
    struct profile_context context = {
        .event = thread->event,
        .process = process->id,
        .run = keep & KEEP_RUN ? part->run : host_run,
        .thread = thread->id,
        .cpu = keep & KEEP_CPU ? thread->cpu : NO_ID,
        .part = keep & KEEP_PART ? part->number : NO_ID,
        .time = thread->time,
    };
    return sums_context(&loader->sums, &context);
}

static uint32_t context_of(struct loader *loader, const struct record_sample *sample,
                           uint32_t event, uint64_t time)
{
    struct part_thread *thread = &loader->part.threads.at[sample->thread];
    bool cpu_matters = loader->profile.keep & KEEP_CPU || spec_given(&loader->specs.of[SPEC_CPU]);
    uint32_t cpu = cpu_matters ? sample->cpu : NO_ID;
    if (thread->era != loader->era || thread->event != event || thread->cpu != cpu ||
        thread->time != time) {
        thread->era = loader->era;
        thread->event = event;
        thread->cpu = cpu;
        thread->time = time;
        thread->context = find_context(loader, thread);
    }
    return thread->context;
}

void samples_put(struct loader *loader, const struct record_sample *sample)
{
    struct profile *profile = &loader->profile;
    struct profile_run *run = &profile->runs.at[loader->part.run];
    const struct part_event *event = &loader->part.events.at[sample->event];
    struct amount amount = {event->flags & EVENT_COUNTED ? sample->weight : 1, sample->weight};
    run->samples = sum_of(run->samples, amount.samples);
    if (sample->time > run->to)
        run->to = sample->time;
    if (event->id == NO_ID)
        return;

    amount_add(&profile->events.at[event->id].recorded, amount);
    uint32_t context = NO_ID;
    if (sample->time >= loader->request->time_from && sample->time < loader->request->time_to) {
        loader->time_matched = true;
        context = context_of(loader, sample, event->id, bucket_of(loader, run, sample->time));
    }
    __builtin_prefetch(&loader->part.stacks.at[sample->stack]);
    loader->pending[loader->pending_count++] =
        (struct pending){context, sample->stack, event->flags & EVENT_STACKS, amount};
    if (loader->pending_count == PENDING_MAX)
        samples_flush(loader);
}
