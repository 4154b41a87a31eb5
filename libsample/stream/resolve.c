#include "libsample/stream/resolve.h"

#include "libsample/stream/ahead.h"

#include <elf.h>

static struct catalog_place locate_user(const struct resolver *resolver, uint64_t address,
                                        enum unwind_code *code)
{
    const struct mapping *mapping = space_find(&resolver->process->space, address);
    *code = !mapping                              ? UNWIND_CODE_UNMAPPED
            : mapping->image == CATALOG_ANONYMOUS ? UNWIND_CODE_ANONYMOUS
                                                  : UNWIND_CODE_FILE;
    if (*code == UNWIND_CODE_UNMAPPED)
        return (struct catalog_place){CATALOG_UNMAPPED, address};
    if (*code == UNWIND_CODE_ANONYMOUS)
        return catalog_anonymous(resolver->frames->catalog, resolver->process->pid, address,
                                 resolver->time);
    return mapping_place(mapping, address);
}

static struct unwind_site user_site(struct unwind_space *space, uint64_t address)
{
    struct resolver *resolver = CONTAINER_OF(space, struct resolver, space);
    uint64_t version = resolver->process->space.version;
    struct cached_site *cached = resolver_cache_slot(resolver, version, address);
    if (cached->address == address && cached->version == version && version)
        return cached->site;

    struct unwind_site site = {0};
    struct catalog_place place = locate_user(resolver, address, &site.code);
    site.frame = frames_intern(resolver->frames, place);
    if (site.code != UNWIND_CODE_FILE)
        return site; /* JIT code changes without a new mapping, so it is never cached */
    site.rule = frames_rule(resolver->frames, site.frame);
    if (!site.rule && !frames_rules(resolver->frames, place.handle))
        site.code = UNWIND_CODE_UNREADABLE;
    *cached = (struct cached_site){address, version, site};
    return site;
}

static struct unwind_table *user_rules(struct unwind_space *space, uint64_t address,
                                       uint64_t *offset)
{
    struct resolver *resolver = CONTAINER_OF(space, struct resolver, space);
    const struct mapping *mapping = space_find(&resolver->process->space, address);
    if (!mapping || mapping->image == CATALOG_ANONYMOUS)
        return NULL;
    *offset = mapping_place(mapping, address).offset;
    return frames_rules(resolver->frames, mapping->image);
}

static struct catalog_place locate(const struct resolver *resolver, enum cpu_mode mode,
                                   uint64_t address)
{
    enum unwind_code code;
    if (mode == MODE_USER)
        return locate_user(resolver, address, &code);
    if (mode == MODE_KERNEL)
        return catalog_kernel(resolver->frames->catalog, address);
    return (struct catalog_place){CATALOG_UNMAPPED, address};
}

static void add(struct resolver *resolver, struct catalog_place place)
{
    resolver->list[resolver->count++] = frames_intern(resolver->frames, place);
}

/* Which entry after this interrupted address is no caller, counting from 1; 0 if all are. */
static size_t stale_entry(struct resolver *resolver, enum cpu_mode mode, uint64_t address)
{
    if (resolver->machine != EM_PPC64 || mode != MODE_USER)
        return 0;
    uint32_t frame = frames_intern(resolver->frames, locate(resolver, mode, address));
    const struct unwind_rule *rule = frames_rule(resolver->frames, frame);
    return rule ? unwind_ppc_stale_entry(rule) : 0;
}

/* Adds the chain after the sample's own address, and counts the user frames then in the list. */
static enum stack_cut add_chain(struct resolver *resolver, const struct kernel_record *record,
                                size_t *user_frames)
{
    const struct kernel_sample *sample = &record->sample;
    struct cursor chain = sample->chain;
    enum cpu_mode mode = record->mode;
    *user_frames = mode == MODE_USER;
    uint64_t address;
    bool first;
    size_t entries = 0, until_stale = 0;
    while (decode_chain_next(&chain, &address, &mode, &first)) {
        /* The chain starts with the interrupted address, for which the sample's own stands. With
         * precise sampling the two can differ, and even lie on either side of a system call. */
        bool is_leaf = mode == record->mode && (!entries || first);
        entries++;
        bool is_stale = !first && ((until_stale && !--until_stale) || !address);
        if (first)
            until_stale = stale_entry(resolver, mode, address);
        if (is_leaf || is_stale || (record->mode == MODE_USER && mode != MODE_USER))
            continue;
        if (mode == MODE_USER && sample->wants_unwinding)
            return CUT_NONE;
        if (resolver->count == DEPTH_MAX)
            return CUT_DEPTH;
        struct catalog_place place = locate(resolver, mode, address - !first);
        if (mode == MODE_USER && place.handle == CATALOG_UNMAPPED)
            break; /* what the kernel took for a frame pointer was none */
        add(resolver, place);
        *user_frames += mode == MODE_USER;
    }
    return resolver->kernel_depth && entries >= resolver->kernel_depth ? CUT_DEPTH : CUT_NONE;
}

/* The kernel does not say why its walk stopped. We believe it reached the root if one of the last
 * frames is a known one: the C library's start-up code has no frame pointers. */
static enum stack_cut judge_chain(struct resolver *resolver, const uint32_t *user, size_t count)
{
    for (size_t i = 1; i <= count && i <= 3; i++)
        if (frames_is_root(resolver->frames, user[count - i]))
            return CUT_NONE;
    return count ? CUT_FRAME_POINTER : CUT_NO_STACK;
}

struct unwind_sample resolver_user_half(const struct resolver *resolver,
                                        const struct kernel_record *record)
{
    struct unwind_sample user = record->sample.user;
    if (record->sample.chain.swap)
        user.registers = NULL;
    if (resolver->trimmed && user.requested)
        user.requested = record->source->stack_size;
    return user;
}

static void warn_of_i386(struct resolver *resolver)
{
    if (!resolver->warned_of_i386)
        SINK_PUT(resolver->frames->sink, RECORD_WARNING,
                 .warning = {"the stacks of 32-bit programs were followed by frame pointers, and "
                             "miss the callers of code that has none. Build such programs with "
                             "-fno-omit-frame-pointer"});
    resolver->warned_of_i386 = true;
}

/* Fills the list from `start` with the user's frames. */
static enum stack_cut walk(struct resolver *resolver, const struct kernel_record *record,
                           size_t start, size_t *count)
{
    uint32_t *frames = resolver->list + start;
    size_t room = DEPTH_MAX - start;
    const struct walk_ahead *ahead = resolver->ahead;
    if (ahead && ahead->version && ahead->version == resolver->process->space.version &&
        ahead->count < room) {
        memcpy(frames, ahead->frames, ahead->count * sizeof *frames);
        *count = ahead->count;
        resolver->stem = ahead->stem;
        return ahead->cut;
    }
    if (!resolver->cache)
        resolver->cache = xcalloc(1 << SITE_CACHE_BITS, sizeof *resolver->cache);
    resolver->space = (struct unwind_space){user_site, user_rules};
    const struct unwind_abi *abi = unwind_abi(resolver->machine, record->sample.is_64bit);
    struct unwind_sample user = resolver_user_half(resolver, record);
    if (!user.registers || (!abi && resolver->machine != EM_X86_64))
        return CUT_NO_STACK;
    if (abi)
        return (enum stack_cut)unwind_walk(abi, &user, &resolver->space, frames, room, count);
    warn_of_i386(resolver);
    *count = unwind_i386(&user, &resolver->space, frames, room);
    return judge_chain(resolver, frames, *count);
}

static enum stack_cut add_unwound(struct resolver *resolver, const struct kernel_record *record)
{
    /* In user mode the leaf is there already. It stays, as it may be the more precise. */
    size_t start = record->mode == MODE_USER ? 0 : resolver->count;
    uint32_t leaf = resolver->list[0];
    size_t count = 0;
    enum stack_cut cut = walk(resolver, record, start, &count);
    resolver->list[0] = leaf;
    if (!count)
        return cut;
    /* During an exec the registers are still those of the program before. */
    if (start && resolver->frames->rows.at[resolver->list[start]].place.handle == CATALOG_UNMAPPED)
        return CUT_NO_STACK;
    resolver->count = start + count;
    bool shed = resolver->trimmed && !record->sample.user.requested;
    return cut && shed ? CUT_SHED : cut;
}

static enum stack_cut add_callers(struct resolver *resolver, const struct kernel_record *record)
{
    size_t user_frames;
    enum stack_cut cut = add_chain(resolver, record, &user_frames);
    const struct process *process = resolver->process;
    bool kernel_thread = !process->space.tree && !process->ran_exec && record->mode != MODE_USER;
    if (cut || kernel_thread)
        return cut;
    if (record->sample.wants_unwinding)
        return resolver->count < DEPTH_MAX ? add_unwound(resolver, record) : CUT_DEPTH;
    return judge_chain(resolver, resolver->list + resolver->count - user_frames, user_frames);
}

void resolve(struct resolver *resolver, const struct process *process,
             const struct kernel_record *record, const struct walk_ahead *ahead)
{
    resolver->process = process;
    resolver->ahead = ahead;
    resolver->time = record->time;
    resolver->count = resolver->stem.depth = 0;
    add(resolver, locate(resolver, record->mode, record->sample.ip));
    bool has_callers = record->sample.has_chain || record->sample.wants_unwinding;
    resolver->cut = has_callers ? add_callers(resolver, record) : CUT_NONE;
    if (resolver->cut)
        add(resolver, (struct catalog_place){CATALOG_TRUNCATED, resolver->cut});
}

void resolver_clear(struct resolver *resolver)
{
    free(resolver->cache);
    resolver->cache = NULL;
    resolver->warned_of_i386 = false;
}
