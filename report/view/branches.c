#include "report/view/branches.h"

#include "libsample/base/intern.h"

static int by_place(const void *a, const void *b)
{
    const struct jump *first = a, *second = b;
    return COMPARE(first->group, second->group) ?: COMPARE(first->image, second->image) ?: COMPARE(first->address, second->address);
}

/* Valid until the next call. */
static struct jump *jump_at(struct branch_table *table, struct interner *places, uint32_t group,
                            const struct profile_frame *frame)
{
    const uint64_t key[] = {map_pair(group, frame->image), frame->address};
    uint32_t id = intern(places, key, sizeof key);
    if (id == table->jumps.len)
        vec_push(&table->jumps, (struct jump){group, frame->image, frame->address});
    return &table->jumps.at[id];
}

/* At first `reached` counts only the runs that start at each address. Adding those up in order of
 * address, and taking away the runs that have left, gives the number that are passing through. */
void branch_table_build(struct branch_table *table, const struct selection *selection, unsigned by)
{
    *table = (struct branch_table){0};
    groups_build(&table->groups, selection, by);
    AUTO(interner_free) struct interner places = {0};
    vec_each (branch, &selection->branches) {
        uint32_t group = table->groups.of_context[branch->context];
        const struct profile_frame *to = &selection->frames.at[branch->to];
        const struct profile_frame *next =
            branch->next == NO_ID ? NULL : &selection->frames.at[branch->next];
        struct jump *from = jump_at(table, &places, group, &selection->frames.at[branch->from]);
        from->count = sum_of(from->count, branch->count);
        from->mispredicted = sum_of(from->mispredicted, branch->mispredicted);
        if (next && next->image == to->image && next->address >= to->address) {
            jump_at(table, &places, group, to)->reached += branch->count;
            jump_at(table, &places, group, next)->left += branch->count;
        }
    }
    vec_sort(&table->jumps, by_place);
    uint64_t passing = 0;
    vec_each (jump, &table->jumps) {
        jump->reached += passing;
        passing = jump->reached - jump->left;
    }
}

void branch_table_free(struct branch_table *table)
{
    groups_free(&table->groups);
    vec_free(&table->jumps);
}

const struct jump *branch_table_jump(const struct branch_table *table, uint32_t group,
                                     uint32_t image, uint64_t address)
{
    const struct jump place = {group, image, address};
    const struct jump *jump = vec_search(&table->jumps, &place, by_place);
    return jump && jump->count ? jump : NULL;
}
