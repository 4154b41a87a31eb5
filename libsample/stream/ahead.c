#include "libsample/stream/ahead.h"

struct scout {
    struct unwind_space space;
    const struct resolver *resolver;
    const struct space *mappings;
    bool stuck;
};

static struct unwind_site known_site(struct unwind_space *space, uint64_t address)
{
    struct scout *scout = CONTAINER_OF(space, struct scout, space);
    uint64_t version = scout->mappings->version;
    const struct cached_site *cached = resolver_cache_slot(scout->resolver, version, address);
    if (cached->address == address && cached->version == version && cached->site.rule)
        return cached->site;

    const struct frames *frames = scout->resolver->frames;
    const struct mapping *mapping = space_find(scout->mappings, address);
    uint32_t frame = mapping ? frames_find(frames, mapping_place(mapping, address)) : NO_ID;
    if (frame != NO_ID && frames->rows.at[frame].rule)
        return (struct unwind_site){frames->rows.at[frame].rule, frame, UNWIND_CODE_FILE};
    scout->stuck = true;
    return (struct unwind_site){.code = UNWIND_CODE_UNMAPPED};
}

/* Asked only where no rule applies, and unwind tables fill as they are searched. */
static struct unwind_table *give_up(struct unwind_space *space, uint64_t address, uint64_t *offset)
{
    *offset = address;
    CONTAINER_OF(space, struct scout, space)->stuck = true;
    return NULL;
}

void ahead_walk(const struct resolver *resolver, const struct process *process,
                const struct kernel_record *record, struct walk_ahead *walk)
{
    walk->version = 0;
    if (!process || !resolver->cache || record->type != KERNEL_SAMPLE ||
        !record->sample.wants_unwinding)
        return;
    const struct unwind_abi *abi = unwind_abi(resolver->machine, record->sample.is_64bit);
    struct unwind_sample user = resolver_user_half(resolver, record);
    if (!abi || !user.registers)
        return;
    struct scout scout = {{known_site, give_up}, resolver, &process->space};
    walk->cut = (enum stack_cut)unwind_walk(abi, &user, &scout.space, walk->frames, AHEAD_DEPTH,
                                            &walk->count);
    if (!scout.stuck && walk->cut != CUT_DEPTH)
        walk->version = process->space.version;
    bool whole = walk->version && !walk->cut;
    walk->stem = frames_find_stem(resolver->frames, walk->frames + 1, whole ? walk->count - 1 : 0);
}
