/* --format=llvm: the text of an LLVM sample profile. Each function lists its lines, counted from
 * its first, and the calls that were inlined into it list theirs in turn. */
#include "report/out/data/feedback/program.h"

#include "libsample/base/intern.h"
#include "report/symbols/source/source.h"

#include <errno.h>
#include <inttypes.h>

/* A function, an inlined call, or with no name a line. It has no padding, so it can be a key. */
struct llvm_place {
    uint32_t parent; /* NO_ID for a function */
    uint32_t line, discriminator;
    uint32_t name;
};

struct llvm_node {
    struct llvm_place place;
    uint64_t count;          /* of a line, its hottest instruction's; else the sum of its lines' */
    uint64_t head;           /* of a function's first instruction */
    uint32_t child, sibling; /* NO_ID at the end */
};

struct llvm_tree {
    struct interner names, places;
    VEC(struct llvm_node) nodes;
    double all, left_out; /* the counts that were offered, and those that had no line */
};

/* clang packs up to three numbers into a discriminator: one that tells the blocks of a line apart,
 * how many times the block was copied, and the copy. Each is a set bit for 0, or else 7 or 14 bits.
 */
static uint32_t take_component(uint32_t *packed)
{
    uint32_t bits = *packed;
    bool is_zero = bits & 1, is_long = bits & 0x40;
    *packed >>= is_zero ? 1 : is_long ? 14 : 7;
    return is_zero ? 0 : (bits >> 1 & 0x1f) | (is_long ? bits >> 2 & 0xfe0 : 0);
}

static uint32_t node_at(struct llvm_tree *tree, struct llvm_place place)
{
    uint32_t id = intern(&tree->places, &place, sizeof place);
    if (id == tree->nodes.len)
        vec_push(&tree->nodes, (struct llvm_node){place, .child = NO_ID, .sibling = NO_ID});
    return id;
}

/* Returns false if the address has no line to count it for. */
static bool add_address(struct llvm_tree *tree, struct inline_chain chain, uint64_t count,
                        uint64_t head)
{
    for (size_t i = 0; i < chain.len; i++)
        if (!chain.at[i].declared || !is_one_word(chain.at[i].function))
            return false;
    if (!chain.len)
        return false;
    if (!chain.at[0].line) /* code that the compiler merged from several lines */
        return true;
    uint32_t node = node_at(
        tree, (struct llvm_place){
                  NO_ID, .name = intern_string(&tree->names, chain.at[chain.len - 1].function)});
    tree->nodes.at[node].head += head;
    uint64_t copies = 1;
    for (size_t i = chain.len; i--;) {
        uint32_t packed = chain.at[i].discriminator, base = take_component(&packed);
        copies = take_component(&packed) ?: 1;
        node = node_at(
            tree,
            (struct llvm_place){node, (chain.at[i].line - chain.at[i].declared) & 0xffff, base,
                                i ? intern_string(&tree->names, chain.at[i - 1].function) : NO_ID});
    }
    uint64_t *most = &tree->nodes.at[node].count;
    *most = count * copies > *most ? count * copies : *most;
    return true;
}

static void offer(struct llvm_tree *tree, const struct program_counts *counts, uint64_t offset,
                  uint64_t count, uint64_t head)
{
    tree->all += (double)count;
    if (!add_address(tree, sources_chain(counts->selection->sources, counts->image, offset), count,
                     head))
        tree->left_out += (double)count;
}

static void add_samples(struct llvm_tree *tree, const struct program_counts *counts)
{
    vec_each (address, &counts->addresses)
        offer(tree, counts, address->frame->offset, address->count,
              address->frame->address == address->function->address ? address->count : 0);
}

/* Where a range of code that ran starts, or just after it ends. */
struct range_edge {
    uint64_t offset, change, calls;
};

static int by_offset(const void *left, const void *right)
{
    return COMPARE(((const struct range_edge *)left)->offset,
                   ((const struct range_edge *)right)->offset);
}

/* All code between one branch record's target and the next one's source ran. Returns whether there
 * were any such ranges. Each byte is looked up, which spares us decoding the instructions. */
static bool add_ranges(struct llvm_tree *tree, const struct program_counts *counts)
{
    const struct selection *selection = counts->selection;
    AUTO_VEC VEC(struct range_edge) edges = {0};
    vec_each (branch, &selection->branches) {
        if (!program_has_branch(counts, branch) || branch->next == NO_ID)
            continue;
        const struct profile_frame *first = &selection->frames.at[branch->to],
                                   *last = &selection->frames.at[branch->next];
        const struct profile_function *function = &selection->functions.at[first->function];
        if (first->image != counts->image || !function->size || last->function != first->function ||
            last->offset < first->offset)
            continue;
        vec_push(&edges,
                 (struct range_edge){first->offset, branch->count,
                                     first->address == function->address ? branch->count : 0});
        vec_push(&edges, (struct range_edge){last->offset + 1, -branch->count});
    }
    vec_sort(&edges, by_offset);
    uint64_t count = 0, calls = 0;
    for (size_t i = 0; i + 1 < edges.len; i++) {
        count += edges.at[i].change;
        calls += edges.at[i].calls;
        for (uint64_t offset = edges.at[i].offset; count && offset < edges.at[i + 1].offset;
             offset++, calls = 0)
            offer(tree, counts, offset, count, calls);
    }
    bool any = edges.len;
    return any;
}

/* Parents come before their children. */
static void link_nodes(struct llvm_tree *tree)
{
    for (uint32_t id = (uint32_t)tree->nodes.len; id--;) {
        struct llvm_node *node = &tree->nodes.at[id];
        if (node->place.parent == NO_ID)
            continue;
        struct llvm_node *parent = &tree->nodes.at[node->place.parent];
        parent->count = sum_of(parent->count, node->count);
        node->sibling = parent->child;
        parent->child = id;
    }
}

static void print_children(FILE *out, const struct llvm_tree *tree, const struct llvm_node *parent,
                           int depth)
{
    for (uint32_t id = parent->child; id != NO_ID; id = tree->nodes.at[id].sibling) {
        const struct llvm_node *node = &tree->nodes.at[id];
        fprintf(out, "%*s%" PRIu32, depth, "", node->place.line);
        if (node->place.discriminator)
            fprintf(out, ".%" PRIu32, node->place.discriminator);
        if (node->place.name == NO_ID)
            fprintf(out, ": %" PRIu64 "\n", node->count);
        else
            fprintf(out, ": %s:%" PRIu64 "\n", interned(&tree->names, node->place.name),
                    node->count);
        print_children(out, tree, node, depth + 1);
    }
}

bool llvm_write(const struct report *report, struct error *error)
{
    static const char remedy[] = "Build it with -gline-tables-only -fdebug-info-for-profiling";
    struct selection *selection = report->selection;
    AUTO(program_counts_free) struct program_counts counts;
    if (!program_counts_build(&counts, selection, "llvm", error))
        return false;
    struct llvm_tree tree = {0};
    if (!add_ranges(&tree, &counts))
        add_samples(&tree, &counts);
    sources_end_progress(selection->sources);
    link_nodes(&tree);
    vec_each (node, &tree.nodes)
        if (node->place.parent == NO_ID) {
            fprintf(report->out, "%s:%" PRIu64 ":%" PRIu64 "\n",
                    interned(&tree.names, node->place.name), node->count, node->head);
            print_children(report->out, &tree, node, 1);
        }
    bool any = tree.nodes.len;
    interner_free(&tree.names);
    interner_free(&tree.places);
    vec_free(&tree.nodes);
    if (any && tree.left_out > tree.all / 20)
        selection_warn(
            selection,
            "%.0f%% of the samples of %s are in code without lines, and are left out. %s",
            100 * tree.left_out / tree.all, counts.path, remedy);
    return any || error_set(error, ENODATA, "--format=llvm needs the lines and functions of %s. %s",
                            counts.path, remedy);
}
