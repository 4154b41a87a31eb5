/* --format=folded: one line for each distinct stack of the first event. */
#include "report/out/out.h"

#include "libsample/base/buffer.h"
#include "libsample/base/text.h"
#include "report/view/calltree.h"

#include <inttypes.h>

static char *field_of(const char *name)
{
    char *field = text_printable(*name ? name : "[unknown]");
    for (char *semicolon = field; (semicolon = strchr(semicolon, ';'));)
        *semicolon = ':';
    return field;
}

/* With --by, the group comes before the process. */
static char *root_of(const struct profile *profile, const struct group *group)
{
    AUTO_FREE char *program = field_of(group->program);
    if (!profile->by)
        return xstrdup(program);
    AUTO_FREE char *label = group_label(group, profile);
    AUTO_FREE char *field = field_of(label);
    return xasprintf("%s;%s", field, program);
}

/* The node after this one and all below it, in depth-first order. */
static uint32_t next_branch(const struct calltree *tree, uint32_t node)
{
    while (node != NO_ID && tree->nodes.at[node].sibling == NO_ID)
        node = tree->nodes.at[node].parent;
    return node == NO_ID ? NO_ID : tree->nodes.at[node].sibling;
}

void folded_write(FILE *out, const struct profile *profile, const struct request *request)
{
    AUTO(groups_free) struct groups groups;
    groups_build(&groups, profile, profile->by | BY_PROGRAM);
    AUTO(calltree_free) struct calltree tree;
    calltree_build(&tree, profile, &groups, MERGE_NAMESAKES);
    AUTO(string_vec_free) string_vec fields = {0};
    vec_reserve(&fields, profile->functions.len);
    vec_each (function, &profile->functions)
        vec_push(&fields, field_of(function->name));

    AUTO(buffer_free) struct buffer line = {0};
    AUTO_FREE size_t *line_ends = xcalloc(tree.nodes.len + 1, sizeof *line_ends);
    for (uint32_t id = tree.root; id != NO_ID;) {
        const struct call_node *node = &tree.nodes.at[id];
        if (node->parent == NO_ID) {
            AUTO_FREE char *root = root_of(profile, &groups.all.at[node->group]);
            line.len = 0;
            buffer_add(&line, root, strlen(root));
        } else {
            line.len = line_ends[node->parent];
            buffer_add(&line, ";", 1);
            buffer_add(&line, fields.at[node->function], strlen(fields.at[node->function]));
        }
        line_ends[id] = line.len;
        struct amount self = *calltree_self(&tree, id);
        uint64_t count = request->weight ? self.weight : self.samples;
        if (count)
            fprintf(out, "%s %" PRIu64 "\n", buffer_text(&line), count);
        id = node->child != NO_ID ? node->child : next_branch(&tree, id);
    }
}
