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

static uint32_t find_sum(struct sums *sums, uint32_t context, uint32_t stack)
{
    uint32_t sum = dense_map_intern(&sums->by_stack, stack, context, (uint32_t)sums->cells.len);
    if (sum == sums->cells.len)
        vec_push(&sums->cells, (struct profile_cell){context, stack});
    return sum;
}

static void add_to_sum(struct loader *loader, uint32_t sum, struct pending *sample)
{
    amount_add(&loader->sums.cells.at[sum].amount, sample->is.amount);
    sample->is.sum = sum;
    if (loader->timed)
        loader->timed->put(loader->timed, &sample->is);
}

static void prefetch_leaf(const struct loader *loader, const struct part_stack *stack)
{
    const struct part_frame *frame = &loader->part.frames.at[stack->frame];
    const struct part_image *image = &loader->part.images.at[frame->image];
    map_prefetch(&loader->frames_by_offset.at[image->id], frame->offset + image->shift);
}

/* Each pass prefetches what the next one reads. */
void samples_flush(struct loader *loader)
{
    struct sums *sums = &loader->sums;
    struct pending *end = loader->pending + loader->pending_count;
    loader->pending_count = 0;
    for (struct pending *sample = loader->pending; sample < end; sample++)
        if (loader->part.stacks.at[sample->stack].id == NO_ID)
            prefetch_leaf(loader, &loader->part.stacks.at[sample->stack]);
    for (struct pending *sample = loader->pending; sample < end; sample++) {
        const struct part_stack *stack = &loader->part.stacks.at[sample->stack];
        if (sample->context == NO_ID)
            continue;
        uint64_t *cuts = &sums->cuts.at[sample->context].of[stack->cut];
        if (sample->has_callers)
            *cuts = sum_of(*cuts, sample->is.amount.samples);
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
            find_sum(sums, sample->context, sample->stack);
        __builtin_prefetch(&sums->cells.at[cell].amount);
    }
    for (struct pending *sample = loader->pending; sample < end; sample++)
        if (sample->context != NO_ID)
            add_to_sum(loader, cells[sample - loader->pending], sample);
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
        .wait = thread->wait,
        .span = thread->span,
    };
    uint32_t id = intern(&loader->sums.contexts, &context, sizeof context);
    vec_extend(&loader->sums.cuts, (size_t)id + 1);
    return id;
}

/* `wait` is an enum wait_kind, or NO_ID for a sample. */
static inline uint32_t context_of(struct loader *loader, const struct record_sample *sample,
                                  uint32_t event, uint32_t wait)
{
    struct part_thread *thread = &loader->part.threads.at[sample->thread];
    bool cpu_matters = loader->profile.keep & KEEP_CPU || spec_given(&loader->specs.of[SPEC_CPU]);
    uint32_t cpu = cpu_matters ? sample->cpu : NO_ID;
    uint32_t span =
        spec_given(&loader->specs.of[SPEC_SPAN]) ? spans_find(loader, sample->span) : NO_ID;
    if (thread->generation != loader->generation || thread->event != event || thread->cpu != cpu ||
        thread->wait != wait || thread->span != span) {
        thread->generation = loader->generation;
        thread->event = event;
        thread->cpu = cpu;
        thread->wait = wait;
        thread->span = span;
        thread->context = find_context(loader, thread);
    }
    return thread->context;
}

/* Returns the place for the rest of the sample. */
static inline struct loaded_sample *add_pending(struct loader *loader, uint32_t context,
                                                uint32_t stack, bool has_callers)
{
    if (loader->pending_count == PENDING_MAX)
        samples_flush(loader);
    loader->time_matched = true;
    __builtin_prefetch(&loader->part.stacks.at[stack]);
    struct pending *pending = &loader->pending[loader->pending_count++];
    pending->context = context;
    pending->stack = stack;
    pending->has_callers = has_callers;
    return &pending->is;
}

static void add_access(struct loader *loader, uint32_t context, const struct record_sample *sample,
                       struct amount amount)
{
    if (loader->part.stacks.at[sample->stack].id == NO_ID)
        enter_stack(loader, sample->stack);
    hardware_add_access(loader,
                        find_sum(&loader->sums, context, loader->part.stacks.at[sample->stack].id),
                        sample, amount);
}

static inline void add_sample(struct loader *loader, const struct record_sample *sample,
                              uint32_t event, uint32_t flags, struct amount amount)
{
    struct selection *profile = &loader->profile;
    const struct filters *filters = &loader->options->filters;
    amount_add(&profile->events.at[event].recorded, amount);
    if (sample->time < filters->time_from || sample->time >= filters->time_to)
        return;
    uint32_t context = context_of(loader, sample, event, NO_ID);
    struct loaded_sample *is = add_pending(loader, context, sample->stack, flags & EVENT_STACKS);
    is->amount = amount;
    if (loader->timed)
        *is = (struct loaded_sample){
            0,      profile->runs.at[loader->part.run].started,           sample->time,
            amount, .thread = loader->part.threads.at[sample->thread].id, NO_ID,
            NO_ID};
    if (flags & EVENT_DATA && profile->keep & KEEP_DATA && context != NO_ID)
        add_access(loader, context, sample, amount);
}

void samples_put(struct loader *loader, const struct record_sample *sample)
{
    struct profile_run *run = &loader->profile.runs.at[loader->part.run];
    const struct part_event *event = &loader->part.events.at[sample->event];
    struct amount amount = {event->flags & EVENT_COUNTED ? sample->weight : 1, sample->weight};
    run->samples = sum_of(run->samples, amount.samples);
    if (sample->time > run->to)
        run->to = sample->time;
    if (event->id != NO_ID)
        add_sample(loader, sample, event->id, event->flags, amount);
    if (event->in_wall)
        add_sample(loader, sample, loader->part.wall, event->flags, amount);
}

void samples_put_branch(struct loader *loader, const struct record_branch *branch)
{
    struct part *part = &loader->part;
    const struct filters *filters = &loader->options->filters;
    uint32_t event =
        part->events.at[branch->event].in_wall && part->events.at[branch->event].id == NO_ID
            ? part->wall
            : part->events.at[branch->event].id;
    if (event == NO_ID || branch->time < filters->time_from || branch->time >= filters->time_to)
        return;
    uint32_t context =
        context_of(loader, &(struct record_sample){NO_ID, .thread = branch->thread}, event, NO_ID);
    if (context == NO_ID)
        return;
    uint32_t from = enter_frame(loader, &part->frames.at[branch->from]);
    uint32_t to = enter_frame(loader, &part->frames.at[branch->to]);
    uint32_t next =
        branch->next == NO_ID ? NO_ID : enter_frame(loader, &part->frames.at[branch->next]);
    hardware_add_branch(loader,
                        (struct profile_branch){from, to, next, branch->count, branch->mispredicted,
                                                branch->predicted, context});
}

static uint32_t enter_waker_stack(struct loader *loader, uint32_t stack)
{
    if (stack == NO_ID || !loader->timed)
        return NO_ID;
    if (loader->part.stacks.at[stack].id == NO_ID)
        enter_stack(loader, stack);
    struct waits *waits = &loader->waits;
    uint32_t id = map_intern(&waits->waker_ids, loader->part.stacks.at[stack].id,
                             (uint32_t)waits->waker_stacks.len);
    if (id == waits->waker_stacks.len)
        vec_push(&waits->waker_stacks, loader->part.stacks.at[stack].id);
    return id;
}

/* A wait is an interval, and only its part within --time counts. */
void samples_put_wait(struct loader *loader, const struct record_wait *wait)
{
    struct selection *profile = &loader->profile;
    const struct part *part = &loader->part;
    struct profile_run *run = &profile->runs.at[part->run];
    const struct filters *filters = &loader->options->filters;
    bool off_cpu = wait->kind != WAIT_RUNNABLE && part->off_cpu != NO_ID;
    uint64_t end = sum_of(wait->time, wait->length);
    run->samples = sum_of(run->samples, off_cpu);
    run->to = end > run->to ? end : run->to;

    uint64_t from = wait->time > filters->time_from ? wait->time : filters->time_from;
    uint64_t to = end < filters->time_to ? end : filters->time_to;
    const struct record_sample sample = {NO_ID, .thread = wait->thread, .stack = wait->stack,
                                         .span = wait->span};
    const uint32_t ids[] = {off_cpu ? part->events.at[part->off_cpu].id : NO_ID, part->wall};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        if (ids[i] == NO_ID)
            continue;
        amount_add(&profile->events.at[ids[i]].recorded, (struct amount){1, wait->length});
        if (from > to || (from == to && wait->length))
            continue;
        struct loaded_sample is = {0,
                                   run->started,
                                   from,
                                   {1, to - from},
                                   to - from,
                                   wait->estimated,
                                   wait->continued,
                                   part->threads.at[wait->thread].id,
                                   wait->waker == NO_ID ? NO_ID : part->threads.at[wait->waker].id,
                                   enter_waker_stack(loader, wait->waker_stack)};
        uint32_t kind = wait->kind < WAIT_KINDS ? wait->kind : WAIT_BLOCKED;
        *add_pending(loader, context_of(loader, &sample, ids[i], kind), wait->stack,
                     off_cpu && part->events.at[part->off_cpu].flags & EVENT_STACKS) = is;
    }
}
