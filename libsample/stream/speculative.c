/* Speculative unwinding: a thread pool walks the next samples while the stream's tables stand
 * still.
 *
 * Such a walk may only read the tables, so it gives up at anything that is new. Its result is used
 * only if the process still has the same mappings when the stream reaches the sample. Otherwise the
 * stream walks the stack again. */
#include "libsample/base/speculation.h"
#include "libsample/stream/resolve.h"

struct readonly_space {
    struct unwind_space space;
    const struct resolver *resolver;
    const struct process *process;
    uint64_t time;
    struct speculative_walk *walk;
};

static struct readonly_space *readonly_of(struct unwind_space *space)
{
    return CONTAINER_OF(space, struct readonly_space, space);
}

/* An unmapped address ends a walk. */
static struct unwind_site give_up(void)
{
    speculation = SPECULATION_VOID;
    return (struct unwind_site){.code = UNWIND_CODE_UNMAPPED};
}

static struct unwind_site generated_site(struct readonly_space *readonly, uint64_t address)
{
    const struct frames *frames = readonly->resolver->frames;
    uint32_t frame = frames_find(frames, catalog_anonymous(frames->catalog, readonly->process->pid,
                                                           address, readonly->time));
    readonly->walk->generated++;
    return frame == NO_ID ? give_up() : (struct unwind_site){NULL, frame, UNWIND_CODE_ANONYMOUS};
}

static struct unwind_site known_site(struct unwind_space *space, uint64_t address)
{
    struct readonly_space *readonly = readonly_of(space);
    uint64_t version = readonly->process->space.version;
    const struct cached_site *cached = resolver_cache_slot(readonly->resolver, version, address);
    if (speculation == SPECULATION_VOID)
        return give_up();
    if (cached->address == address && cached->version == version)
        return cached->site;

    const struct frames *frames = readonly->resolver->frames;
    const struct mapping *mapping = space_find(&readonly->process->space, address);
    if (mapping && mapping->image == CATALOG_ANONYMOUS)
        return generated_site(readonly, address);
    uint32_t frame = mapping ? frames_find(frames, mapping_place(mapping, address)) : NO_ID;
    if (frame == NO_ID || !frames->rows.at[frame].rule_sought ||
        !frames->images.at[mapping->image].rules)
        return give_up();
    return (struct unwind_site){frames->rows.at[frame].rule, frame, UNWIND_CODE_FILE};
}

static struct unwind_table *known_rules(struct unwind_space *space, uint64_t address,
                                        uint64_t *offset)
{
    const struct frames *frames = readonly_of(space)->resolver->frames;
    const struct mapping *mapping = space_find(&readonly_of(space)->process->space, address);
    if (!mapping || mapping->image == CATALOG_ANONYMOUS)
        return NULL;
    *offset = mapping_place(mapping, address).offset;
    if (mapping->image < frames->images.len && frames->images.at[mapping->image].rules_sought)
        return frames->images.at[mapping->image].rules;
    give_up();
    return NULL;
}

static const struct unwind_rule *generated_rule(struct unwind_space *space, struct state *state,
                                                uint32_t *frame)
{
    struct readonly_space *readonly = readonly_of(space);
    const struct frames *frames = readonly->resolver->frames;
    struct catalog_place function = {NO_ID};
    const struct unwind_rule *rule = catalog_generated(frames->catalog, readonly->process->pid,
                                                       readonly->time, state, &function);
    if (function.handle == NO_ID)
        return rule;
    if (!readonly->walk->count)
        readonly->walk->interpreter = *frame;
    if ((*frame = frames_find(frames, function)) == NO_ID)
        give_up();
    return rule;
}

void speculate(const struct resolver *resolver, const struct process *process,
               const struct timed_event *event, struct speculative_walk *walk)
{
    walk->version = 0;
    if (!process || !process->space.version || !resolver->cache ||
        (event->type != TIMED_SAMPLE && event->type != TIMED_WAKE) ||
        !event->sample.wants_unwinding || event->sample.chain_leads)
        return;
    const struct unwind_abi *abi = unwind_abi(resolver->machine, event->sample.is_64bit);
    if (!abi || !event->sample.user.registers)
        return;
    struct readonly_space readonly = {
        {known_site, known_rules, generated_rule}, resolver, process, event->time, walk};
    walk->generated = 0;
    walk->interpreter = NO_ID;
    speculation = SPECULATION_SOUND;
    walk->cut = (enum stack_cut)unwind_walk(abi, &event->sample.user, &readonly.space, walk->frames,
                                            SPECULATIVE_DEPTH, &walk->count);
    if (speculation == SPECULATION_SOUND && walk->cut != CUT_DEPTH)
        walk->version = process->space.version;
    speculation = SPECULATION_NONE;
    walk->root = readonly.space.root;
    bool whole = walk->version && !walk->cut;
    walk->prefix =
        frames_find_prefix(resolver->frames, walk->frames + 1, whole ? walk->count - 1 : 0);
}
