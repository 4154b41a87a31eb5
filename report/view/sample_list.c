#include "report/view/sample_list.h"

static void put(struct timed_sink *sink, const struct loaded_sample *sample)
{
    vec_push(&CONTAINER_OF(sink, struct sample_list, sink)->samples, *sample);
}

static void destroy(struct timed_sink *sink)
{
    struct sample_list *list = CONTAINER_OF(sink, struct sample_list, sink);
    vec_free(&list->samples);
    free(list);
}

struct timed_sink *sample_list_new(void)
{
    return must_memdup(&(struct sample_list){{put, destroy}}, sizeof(struct sample_list));
}

const struct profile_cell *sample_cell(const struct selection *selection,
                                       const struct loaded_sample *sample)
{
    uint32_t cell = selection->cell_of.at[sample->sum];
    return cell == NO_ID ? NULL : &selection->cells.at[cell];
}

uint64_t sample_origin(const struct selection *selection)
{
    uint64_t origin = UINT64_MAX;
    vec_each (run, &selection->runs)
        origin = run->selected && run->started < origin ? run->started : origin;
    return origin == UINT64_MAX ? 0 : origin;
}
