#include "record/source/source.h"

void declare_off_cpu(struct declaration *declared)
{
    declared->off_cpu_event = (uint32_t)declared->events.len;
    struct record_event record = {.name = "off-cpu",
                                  .requested = "off-cpu",
                                  .unit = "ns",
                                  .flags = EVENT_USER | EVENT_KERNEL | EVENT_STACKS};
    vec_push(&declared->events, (struct source_event){.record = record});
}

bool sources_open(struct source_set *sources, const struct source_options *options,
                  struct target *target, source_open_function *const *list, struct error *error)
{
    *sources = (struct source_set){
        .options = options,
        .target = target,
        .declared = {.off_cpu_event = NO_ID, .wall_clock = NO_ID},
        .queue = {.is_read = !target->options->events.counting, .lock = PTHREAD_MUTEX_INITIALIZER},
    };
    if (sources->queue.is_read && !worker_open(&sources->converter, error))
        return false;
    for (; *list; list++) {
        struct source *source = (*list)(sources, error);
        if (!source)
            return false;
        vec_push(&sources->all, source);
    }
    return true;
}

bool sources_start(struct source_set *sources, struct error *error)
{
    vec_each (source, &sources->all)
        if ((*source)->ops->start && !(*source)->ops->start(*source, error))
            return false;
    return true;
}

void sources_close(struct source_set *sources)
{
    /* A source's threads may call any other source, so all have to stop first. */
    worker_stop(&sources->converter);
    SOURCES_CALL(sources, stop);
    SOURCES_CALL(sources, close);
    worker_close(&sources->converter);
    vec_free(&sources->all);
    buffer_free(&sources->queue.packed);
    struct declaration *declared = &sources->declared;
    vec_free(&declared->events);
    free(declared->fallback);
    free(declared->remark);
    free(declared->kernel_denial);
    string_vec_free(&declared->notices);
}
