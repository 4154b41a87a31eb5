#include "libsample/import/script_run.h"

#include "libsample/import/script_names.h"

static bool check_limit(size_t rows, size_t limit, const char *what, struct error *error)
{
    return rows <= limit || error_set(error, 0, "more than %zu %s; split the file", limit, what);
}

/* The last two are our own. */
static bool counts_time(const char *event)
{
    return strstr(event, "-clock") || !strcmp(event, "offcpu-time") || !strcmp(event, "wall") ||
           !strcmp(event, "off-cpu");
}

static bool find_event(struct script_run *run, const struct script_heading *heading, bool has_stack,
                       uint32_t *row, struct error *error)
{
    const char *name = heading->event ?: "samples";
    size_t known = run->events.items.len;
    *row = intern_string(&run->events, name);
    if (*row < known)
        return run->event_has_period[*row] == heading->has_period ||
               error_set(error, 0, "only some samples of %s have a period; " SCRIPT_PRINT_AGAIN,
                         name);
    if (!check_limit(known + 1, LIMIT_EVENTS, "events", error))
        return false;
    run->event_has_period[*row] = heading->has_period;
    const char *unit = !heading->has_period     ? "samples"
                       : counts_time(name)      ? "ns"
                       : strstr(name, "cycles") ? "cycles"
                                                : "events";
    SINK_PUT(run->sink, RECORD_EVENT,
             .event = {.name = name,
                       .requested = name,
                       .unit = unit,
                       .flags = EVENT_USER | EVENT_KERNEL | (has_stack ? EVENT_STACKS : 0)});
    return true;
}

/* The text does not say which thread is a process's first, so each name is a process. */
static bool find_thread(struct script_run *run, const struct script_heading *heading, uint32_t *row,
                        struct error *error)
{
    uint32_t name = intern_string(&run->strings, heading->name);
    uint32_t pid = heading->pid == NO_ID ? 0 : heading->pid;
    uint32_t tid = heading->tid == NO_ID ? 0 : heading->tid;
    size_t processes = run->processes.len, threads = run->threads.len;
    uint32_t process = map_intern(&run->processes, map_pair(name, pid), (uint32_t)processes);
    *row = map_intern(&run->threads, map_pair(process, tid), (uint32_t)threads);
    if (!check_limit(run->threads.len, LIMIT_TASKS, "threads", error))
        return false;
    if (process == processes)
        SINK_PUT(run->sink, RECORD_PROCESS, .process = {pid, NO_ID, heading->name});
    if (*row == threads)
        SINK_PUT(run->sink, RECORD_THREAD, .thread = {process, tid, heading->name});
    return true;
}

static bool find_image(struct script_run *run, const char *path, uint32_t *row, struct error *error)
{
    size_t known = run->images.items.len;
    *row = intern_string(&run->images, path);
    if (!check_limit(run->images.items.len, LIMIT_IMAGES, "images", error))
        return false;
    if (*row == known)
        SINK_PUT(run->sink, RECORD_IMAGE,
                 .image = {strcmp(path, "[truncated]") != 0 ? IMAGE_NAMES : IMAGE_TRUNCATED, path});
    return true;
}

/* Makes `stack` the one in which it calls that symbol. */
static bool add_call(struct script_run *run, uint32_t image, uint32_t symbol, uint32_t *stack,
                     struct error *error)
{
    size_t frames = run->frames.len, stacks = run->stacks.len;
    uint32_t parent = *stack,
             frame = map_intern(&run->frames, map_pair(image, symbol), (uint32_t)frames);
    *stack = map_intern(&run->stacks, map_pair(parent, frame), (uint32_t)stacks);
    if (!check_limit(run->frames.len, LIMIT_FRAMES, "distinct names", error) ||
        !check_limit(run->stacks.len, LIMIT_STACKS, "distinct call paths", error))
        return false;
    const char *name = interned(&run->strings, symbol);
    bool is_cut = !strcmp(interned(&run->images, image), "[truncated]");
    if (frame == frames && *name && !is_cut)
        SINK_PUT(run->sink, RECORD_SYMBOL,
                 .symbol = {.image = image, .offset = symbol, .size = 1, .name = name});
    if (frame == frames)
        SINK_PUT(run->sink, RECORD_FRAME, .frame = {image, is_cut ? CUT_NONE : symbol});
    if (*stack == stacks)
        SINK_PUT(run->sink, RECORD_STACK, .stack = {parent, frame});
    return true;
}

bool script_add_frame(struct script_run *run, struct script_frame frame, struct error *error)
{
    const char *image = frame.image ? script_image_name(frame.image) : "[imported]";
    if (!strcmp(frame.symbol, "(cookie)")) /* it stands for a deferred user stack */
        image = "[truncated]";
    bool is_nowhere = !*frame.symbol && (!frame.image || !strcmp(image, "[unknown]"));
    uint32_t row = NO_ID;
    if (strcmp(image, "inlined") != 0 && !find_image(run, image, &row, error))
        return false;
    size_t first = run->calls.len;
    for (char *symbol = frame.symbol, *arrow; symbol; symbol = arrow ? arrow + 2 : NULL) {
        if ((arrow = script_find_arrow(symbol)))
            *arrow = '\0';
        const char *name = is_nowhere ? "[unknown]" : script_function_name(symbol, &run->name);
        vec_push(&run->calls,
                 (struct script_call){frame.address, row, intern_string(&run->strings, name)});
    }
    /* The arrows lead inwards. */
    for (struct script_call *low = run->calls.at + first, *high = vec_last(&run->calls); low < high;
         low++, high--) {
        struct script_call outer = *low;
        *low = *high;
        *high = outer;
    }
    return check_limit(run->calls.len, LIMIT_DEPTH, "frames in a stack", error);
}

void script_mark_inlined(struct script_run *run)
{
    if (run->calls.len)
        vec_last(&run->calls)->image = NO_ID;
}

bool script_add_sample(struct script_run *run, const struct script_heading *heading,
                       struct error *error)
{
    bool has_stack = run->calls.len || !*heading->rest;
    /* A stack starts with the sampled address itself. */
    if (!run->calls.len) {
        struct script_frame leaf = {.symbol = (char[]){""}, .image = "[unknown]"};
        script_frame(heading->rest, &leaf);
        if (!script_add_frame(run, leaf, error))
            return false;
    }
    uint32_t event, thread, stack = NO_ID;
    if (!find_event(run, heading, has_stack, &event, error) ||
        !find_thread(run, heading, &thread, error))
        return false;
    for (struct script_call caller = {.image = NO_ID}; run->calls.len; run->calls.len--) {
        struct script_call call = *vec_last(&run->calls);
        /* perf also marks as inlined a function whose symbol has another name than its source. A
         * frame at another address is then a true caller, and may be in any image. */
        if (call.image == NO_ID && call.address == caller.address)
            call.image = caller.image;
        if ((call.image == NO_ID && !find_image(run, "[unknown]", &call.image, error)) ||
            !add_call(run, call.image, call.symbol, &stack, error))
            return false;
        caller = call;
    }
    if (!run->samples++)
        run->origin = heading->time;
    uint64_t time = heading->time > run->origin ? heading->time - run->origin : 0;
    run->end = time > run->end ? time : run->end;
    SINK_PUT(run->sink, RECORD_SAMPLE,
             .sample = {.cpu = heading->cpu,
                        .event = event,
                        .thread = thread,
                        .time = time,
                        .weight = heading->period,
                        .stack = stack});
    return true;
}

void script_run_free(struct script_run *run)
{
    vec_free(&run->calls);
    buffer_free(&run->name);
    interner_free(&run->events);
    interner_free(&run->images);
    interner_free(&run->strings);
    map_free(&run->threads);
    map_free(&run->processes);
    map_free(&run->frames);
    map_free(&run->stacks);
}
