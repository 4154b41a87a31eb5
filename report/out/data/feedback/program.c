#include "report/out/data/feedback/program.h"

#include <errno.h>
#include <math.h>

bool is_one_word(const char *name)
{
    for (const char *next = name; *next; next++)
        if ((unsigned char)*next <= ' ' || *next == '\x7f')
            return false;
    return *name && *name != '#';
}

uint64_t program_count_of(const struct program_counts *counts, const struct profile_cell *cell)
{
    const struct selection *selection = counts->selection;
    if (cell_event(selection, cell) != selection->main_event)
        return 0;
    return (uint64_t)fmin(round((double)cell->amount.weight * counts->per_weight), 0x1p62);
}

bool program_has_branch(const struct program_counts *counts, const struct profile_branch *branch)
{
    const struct selection *selection = counts->selection;
    return selection->contexts.at[branch->context].event == selection->main_event &&
           (selection->frames.at[branch->from].image == counts->image ||
            selection->frames.at[branch->to].image == counts->image);
}

struct image_use {
    uint64_t count;
    bool is_program;
};

static bool choose_image(struct program_counts *counts)
{
    struct selection *selection = counts->selection;
    AUTO_FREE struct image_use *uses = must_calloc(selection->images.len + 1, sizeof *uses);
    vec_each (cell, &selection->cells) {
        uint32_t image = selection_leaf(selection, cell->stack)->image;
        uint32_t program =
            selection->processes.at[selection->contexts.at[cell->context].process].image;
        uses[image].count = sum_of(uses[image].count, program_count_of(counts, cell));
        uses[image].is_program |= image == program;
    }
    struct image_use best = {0};
    size_t programs = 0;
    for (uint32_t id = 0; id < selection->images.len; id++) {
        if (!uses[id].count || selection->images.at[id].is.kind != IMAGE_FILE)
            continue;
        programs += uses[id].is_program;
        if (uses[id].is_program != best.is_program ? uses[id].is_program
                                                   : uses[id].count > best.count) {
            best = uses[id];
            counts->image = id;
        }
    }
    counts->path = best.count ? selection->images.at[counts->image].is.path : "";
    if (programs > 1)
        selection_warn(selection,
                       "%zu programs or builds have samples, and this is for the busiest, %s. Pick "
                       "another with image:NAME",
                       programs, counts->path);
    return best.count;
}

static int by_address(const void *left, const void *right)
{
    const struct address_count *a = left, *b = right;
    return COMPARE(a->frame->offset, b->frame->offset);
}

static void sum_addresses(struct program_counts *counts)
{
    const struct selection *selection = counts->selection;
    AUTO(map_free) struct map rows = {0};
    vec_each (cell, &selection->cells) {
        /* With --inline, the leaf's own function comes first among the frames of its address. */
        uint32_t stack = cell->stack;
        while (leaf_function(selection, stack)->inlined &&
               selection->stacks.at[stack].parent != NO_ID)
            stack = selection->stacks.at[stack].parent;
        const struct profile_frame *frame = selection_leaf(selection, stack);
        uint64_t count = program_count_of(counts, cell);
        if (frame->image != counts->image || !count)
            continue;
        uint32_t row = map_intern(&rows, frame->offset, (uint32_t)counts->addresses.len);
        if (row == counts->addresses.len)
            vec_push(&counts->addresses,
                     (struct address_count){frame, &selection->functions.at[frame->function]});
        counts->addresses.at[row].count = sum_of(counts->addresses.at[row].count, count);
    }
    vec_sort(&counts->addresses, by_address);
}

bool program_counts_build(struct program_counts *counts, struct selection *selection,
                          const char *format, struct error *error)
{
    struct amount total = selection_main(selection)->total;
    *counts = (struct program_counts){
        selection, .per_weight = total.weight ? (double)total.samples / (double)total.weight : 0};
    if (!choose_image(counts))
        return error_set(error, ENODATA,
                         "--format=%s needs samples at addresses in a binary, and there are none; "
                         "record the program with oprec",
                         format);
    if (!(counts->binary = symbols_binary(selection->symbols, counts->image)))
        return error_set(error, ENOENT,
                         "--format=%s needs the build of %s that was recorded; name its folder "
                         "with --image-path, or record again",
                         format, counts->path);
    sum_addresses(counts);
    return true;
}

void program_counts_free(struct program_counts *counts)
{
    vec_free(&counts->addresses);
}
