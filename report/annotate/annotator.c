#include "report/annotate/annotator.h"

#include "libsample/image/binary.h"
#include "report/symbols/symbols.h"

#include <errno.h>

static struct amount *new_amounts(struct annotator *annotator)
{
    vec_push(&annotator->amounts, xcalloc(annotator->profile->events.len, sizeof(struct amount)));
    return *vec_last(&annotator->amounts);
}

void annotator_sum(struct annotator *annotator, struct amount **sum, const struct amount *more)
{
    if (!*sum)
        *sum = new_amounts(annotator);
    for (size_t event = 0; event < annotator->profile->events.len; event++)
        amount_add(&(*sum)[event], more[event]);
}

/* The frame of the function that has the code, if --inline has put others inside it. */
static uint32_t real_leaf(const struct profile *profile, uint32_t stack)
{
    while (profile->functions.at[profile_leaf(profile, stack)->function].inlined &&
           profile->stacks.at[stack].parent != NO_ID)
        stack = profile->stacks.at[stack].parent;
    return profile->stacks.at[stack].frame;
}

static void gather(struct annotator *annotator)
{
    const struct profile *profile = annotator->profile;
    struct map listing_ids = {0}, hit_ids = {0};
    vec_each (cell, &profile->cells) {
        uint32_t leaf = real_leaf(profile, cell->stack);
        const struct profile_frame *frame = &profile->frames.at[leaf];
        uint32_t id = map_intern(&listing_ids, map_pair(frame->function, frame->image),
                                 annotator->listings.len);
        if (id == annotator->listings.len)
            vec_push(&annotator->listings,
                     (struct listing){frame->function, frame->image, new_amounts(annotator)});
        struct listing *listing = &annotator->listings.at[id];
        uint32_t hit = map_intern(&hit_ids, leaf, listing->hits.len);
        if (hit == listing->hits.len)
            vec_push(&listing->hits, (struct listing_hit){frame->offset, new_amounts(annotator)});
        uint32_t event = profile->contexts.at[cell->context].event;
        amount_add(&listing->amounts[event], cell->amount);
        amount_add(&listing->hits.at[hit].amounts[event], cell->amount);
    }
    map_free(&listing_ids);
    map_free(&hit_ids);
}

static int by_offset(const void *left, const void *right)
{
    const struct listing_hit *a = left, *b = right;
    return COMPARE(a->offset, b->offset);
}

static int hottest_first(const void *left, const void *right, void *of)
{
    const struct listing *a = left, *b = right;
    const struct profile *profile = of;
    for (size_t event = 0; event < profile->events.len; event++)
        if (a->amounts[event].weight != b->amounts[event].weight)
            return COMPARE(b->amounts[event].weight, a->amounts[event].weight);
    return COMPARE(map_pair(a->function, a->image), map_pair(b->function, b->image));
}

struct annotator *annotator_new(struct profile *profile, const struct request *request)
{
    struct annotator *annotator = xcalloc(1, sizeof *annotator);
    *annotator = (struct annotator){profile, request, .files = {request}};
    gather(annotator);
    vec_each (listing, &annotator->listings)
        vec_sort(&listing->hits, by_offset);
    if (annotator->listings.len)
        qsort_r(annotator->listings.at, annotator->listings.len, sizeof(struct listing),
                hottest_first, profile);
    return annotator;
}

void annotator_free(struct annotator *annotator)
{
    if (!annotator)
        return;
    vec_each (listing, &annotator->listings) {
        vec_each (instruction, &listing->instructions)
            free(instruction->text);
        vec_free(&listing->instructions);
        vec_free(&listing->lines);
        vec_free(&listing->hits);
    }
    vec_each (amounts, &annotator->amounts)
        free(*amounts);
    vec_free(&annotator->amounts);
    vec_free(&annotator->listings);
    source_files_free(&annotator->files);
    map_free(&annotator->checked);
    free(annotator);
}

struct listing *annotator_listings(struct annotator *annotator, size_t *count)
{
    *count = annotator->listings.len;
    return annotator->listings.at;
}

struct source_line annotator_charged(const struct annotator *annotator, struct inline_chain chain)
{
    if (!chain.len)
        return (struct source_line){"", ""};
    return chain.at[annotator->request->roll_up ? chain.len - 1 : 0];
}

const struct source_file *annotator_file(struct annotator *annotator, const char *name)
{
    return source_files_get(&annotator->files, name);
}

static void check_age(struct profile *profile, uint32_t image, const struct source_file *file)
{
    const struct binary *binary = symbols_binary(profile->symbols, image);
    uint64_t built = 0;
    if (binary)
        built = binary_modified(binary);
    else
        vec_each (run, &profile->runs)
            built = run->started > built ? run->started : built;
    if (built && file->modified > built)
        profile_warn(profile,
                     "%s is newer than %s%s, so its lines may have moved; use --search-dirs to "
                     "point at the source as it was built",
                     file->path, binary ? "" : "the recording of ", profile->images.at[image].name);
}

const struct source_file *annotator_open(struct annotator *annotator, uint32_t image,
                                         const char *name)
{
    const struct source_file *file = annotator_file(annotator, name);
    uint64_t pair = map_pair(image, intern_string(&annotator->files.names, name));
    if (map_get(&annotator->checked, pair) != NO_ID)
        return file;
    map_set(&annotator->checked, pair, 0);
    if (file->path)
        check_age(annotator->profile, image, file);
    else
        profile_warn(annotator->profile,
                     "cannot read the source file %s (%s); say where it is with --search-dirs",
                     name,
                     file->failure == EINVAL ? "not a regular file" : strerror(file->failure));
    return file;
}
