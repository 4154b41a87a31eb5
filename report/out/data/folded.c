/* --format=folded: one line for each distinct stack of one event. */
#include "report/out/report.h"

#include "libsample/base/buffer.h"
#include "libsample/base/intern.h"
#include "libsample/base/text.h"
#include "report/view/calltree.h"
#include "report/view/wording.h"

#include <inttypes.h>

enum {
    FEW_SAMPLES = 100
};

static char *field_of(const char *name)
{
    char *field = text_printable(*name ? name : "[unknown]");
    for (char *semicolon = field; (semicolon = strchr(semicolon, ';'));)
        *semicolon = ':';
    return field;
}

/* With --by, the group comes before the process. */
static char *root_of(const struct selection *selection, const struct group *group)
{
    AUTO_FREE char *program = field_of(group->program);
    if (!selection->by)
        return must_strdup(program);
    AUTO_FREE char *label = group_whole_label(group, selection);
    AUTO_FREE char *field = field_of(label);
    return must_asprintf("%s;%s", field, program);
}

/* Functions that look alike are one field, which goes by the first of them. */
struct folded_names {
    struct stack_placer placer;
    uint32_t *firsts;
};

static uint32_t label_of(struct stack_placer *placer, uint32_t stack)
{
    uint32_t function = selection_leaf(placer->selection, stack)->function;
    return CONTAINER_OF(placer, struct folded_names, placer)->firsts[function];
}

static void build_tree(struct calltree *tree, const struct selection *selection,
                       const struct groups *groups)
{
    AUTO_FREE uint32_t *firsts = must_calloc(selection->functions.len + 1, sizeof *firsts);
    AUTO(interner_free) struct interner names = {0};
    AUTO(map_free) struct map by_name = {0};
    for (uint32_t id = 0; id < selection->functions.len; id++)
        firsts[id] =
            map_intern(&by_name, intern_string(&names, selection->functions.at[id].label), id);
    calltree_build(tree, &(struct folded_names){{selection, label_of}, firsts}.placer, groups);
    calltree_link(tree, NULL);
}

/* Counts follow weight, and add up to the number of samples. It is the running total that is
 * rounded, so that the errors of the lines under a function cancel out. */
static uint64_t scale(struct amount *so_far, struct amount own, struct amount all)
{
    if (!all.weight)
        return own.samples;
    uint64_t before = so_far->samples;
    so_far->weight = sum_of(so_far->weight, own.weight);
    so_far->samples =
        (uint64_t)(((unsigned __int128)so_far->weight * all.samples + all.weight / 2) / all.weight);
    return so_far->samples - before;
}

bool folded_write(const struct report *report, struct error *error)
{
    (void)error;
    const struct selection *selection = report->selection;

    AUTO(groups_free) struct groups groups;
    groups_build(&groups, selection, selection->by | BY_PROGRAM);
    AUTO(calltree_free) struct calltree tree;
    build_tree(&tree, selection, &groups);
    AUTO(string_vec_free) string_vec fields = {0};
    vec_reserve(&fields, selection->functions.len);
    vec_each (function, &selection->functions)
        vec_push(&fields, field_of(function->label));

    bool coarse = false;
    bool by_weight = report->print->weight || event_in_bytes(selection_main(selection));
    struct amount so_far = {0}; /* the counts printed, and the weight that they stand for */
    AUTO(buffer_free) struct buffer line = {0};
    AUTO_FREE size_t *line_ends = must_calloc(tree.nodes.len + 1, sizeof *line_ends);
    for (uint32_t id = tree.root; id != NO_ID; id = calltree_next(&tree, id)) {
        const struct call_node *node = &tree.nodes.at[id];
        if (node->parent == NO_ID) {
            AUTO_FREE char *root = root_of(selection, &groups.all.at[node->group]);
            line.len = 0;
            buffer_add(&line, root, strlen(root));
        } else {
            line.len = line_ends[node->parent];
            buffer_add(&line, ";", 1);
            buffer_add(&line, fields.at[node->label], strlen(fields.at[node->label]));
        }
        line_ends[id] = line.len;
        struct amount self = calltree_self(&tree, id)[selection->main_event];
        uint64_t count =
            by_weight ? self.weight : scale(&so_far, self, selection_main(selection)->total);
        coarse |= !by_weight && count != self.samples;
        if (count)
            fprintf(report->out, "%s %" PRIu64 "\n", buffer_text(&line), count);
    }
    /* Whole numbers can stand for unequal weights only where there are many of them. */
    if (coarse && so_far.samples < FEW_SAMPLES)
        selection_warn(report->selection,
                       "with so few samples the counts are rough; add --weight for exact ones");
    return true;
}
