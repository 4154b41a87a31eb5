#include "report/view/walk.h"

/* Rows are numbered from 1 here, so that all zeros is a stack that the walk has not reached. */
struct link {
    uint32_t child;   /* the first that is still to be visited */
    uint32_t sibling; /* NO_ID for the last */
    uint32_t cell;    /* the first of its own */
};

struct walk_level {
    uint32_t stack, row;
    struct amount self, total;
};

struct stack_walk {
    const struct selection *selection;
    struct totaller *totaller;
    struct link *links; /* links[0] is the parent of the outermost frames */
    uint32_t *next_cell;
    VEC(struct walk_level) path;
    VEC(uint32_t) open; /* for each row, how often it is on the path */
};

static void link_cell(struct stack_walk *walk, uint32_t cell)
{
    uint32_t stack = walk->selection->cells.at[cell - 1].stack + 1;
    walk->next_cell[cell] = walk->links[stack].cell;
    walk->links[stack].cell = cell;
    while (stack && !walk->links[stack].sibling) {
        uint32_t parent = walk->selection->stacks.at[stack - 1].parent + 1;
        walk->links[stack].sibling = walk->links[parent].child ?: NO_ID;
        walk->links[parent].child = stack;
        stack = parent;
    }
}

static void descend(struct stack_walk *walk, uint32_t stack)
{
    struct walk_level level = {stack};
    for (uint32_t cell = walk->links[stack].cell; cell; cell = walk->next_cell[cell])
        amount_add(&level.self, walk->selection->cells.at[cell - 1].amount);
    level.total = level.self;
    uint32_t frame = walk->selection->stacks.at[stack - 1].frame;
    level.row = walk->totaller->row_of(walk->totaller, frame);
    vec_extend(&walk->open, (size_t)level.row + 1);
    walk->open.at[level.row]++;
    vec_push(&walk->totaller->frames, frame);
    vec_push(&walk->path, level);
}

/* Leaves the links as zeros again. */
static void visit_linked(struct stack_walk *walk)
{
    struct totaller *totaller = walk->totaller;
    vec_push(&walk->path, (struct walk_level){0});
    while (walk->path.len) {
        struct walk_level level = *vec_last(&walk->path);
        struct link *link = &walk->links[level.stack];
        uint32_t child = link->child;
        if (child && child != NO_ID) {
            link->child = walk->links[child].sibling;
            descend(walk, child);
            continue;
        }
        *link = (struct link){0};
        if (--walk->path.len) {
            totaller->add(totaller, level.row, totaller->frames.at[--totaller->frames.len],
                          level.self,
                          --walk->open.at[level.row] ? (struct amount){0} : level.total);
            amount_add(&vec_last(&walk->path)->total, level.total);
        }
    }
}

void walk_totals(const struct selection *selection, const struct groups *groups,
                 struct totaller *totaller)
{
    size_t events = selection->events.len;
    size_t slices = groups->all.len * events;
    AUTO_FREE struct link *links = must_calloc(selection->stacks.len + 1, sizeof *links);
    AUTO_FREE uint32_t *next_cell = must_calloc(selection->cells.len + 1, sizeof *next_cell);
    AUTO_FREE uint32_t *first_cell = must_calloc(slices + 1, sizeof *first_cell);
    for (uint32_t cell = 1; cell <= selection->cells.len; cell++) {
        uint32_t context = selection->cells.at[cell - 1].context;
        size_t slice = groups->of_context[context] * events + selection->contexts.at[context].event;
        next_cell[cell] = first_cell[slice];
        first_cell[slice] = cell;
    }

    struct stack_walk walk = {selection, totaller, links, next_cell};
    for (size_t slice = 0; slice < slices; slice++) {
        for (uint32_t cell = first_cell[slice], next; cell; cell = next) {
            next = next_cell[cell];
            link_cell(&walk, cell);
        }
        totaller->group = (uint32_t)(slice / events);
        totaller->event = (uint32_t)(slice % events);
        visit_linked(&walk);
    }
    vec_free(&walk.path);
    vec_free(&walk.open);
    vec_free(&totaller->frames);
}
