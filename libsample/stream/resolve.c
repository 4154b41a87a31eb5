#include "libsample/stream/resolve.h"

#include "libsample/base/clock.h"
#include "libsample/elf/function.h"

#include <elf.h>
#include <sys/param.h>

enum {
    LARGEST_COPY = 62 << 10,
    UNKNOWN_KERNEL_CALLER = 1, /* a return address in no function */
    LEAF_DEPTH = 256           /* frames that a copy may add to a call chain */
};

#define LONGEST_EXEC (20 * NS_PER_MS) /* unless it waits for a disk */

void resolver_end_loan(struct resolver *resolver)
{
    if (resolver->loan)
        resolver->loan->end(resolver->loan);
    resolver->loan = NULL;
}

void resolver_keep_stack(struct resolver *resolver, struct unwind_sample *user)
{
    if (!resolver->loan)
        return;
    resolver->kept_stack.len = 0;
    buffer_add(&resolver->kept_stack, user->stack, user->valid);
    user->stack = resolver->kept_stack.at;
    resolver_end_loan(resolver);
}

static struct catalog_place mapping_place(const struct mapping *mapping, uint64_t address)
{
    return (struct catalog_place){mapping->image, address - mapping->start + mapping->offset};
}

static uint32_t generated_frame(struct resolver *resolver, uint64_t address, uint64_t *until)
{
    /* While a runtime's last answer holds, its files have been read, and the next comes quickly. */
    if (resolver->asked.version != resolver->space.version ||
        resolver->space.time > resolver->asked.until)
        resolver_keep_stack(resolver, &resolver->user);
    struct catalog_place place = catalog_anonymous(
        resolver->frames->catalog, resolver->process->pid, address, resolver->space.time, until);
    resolver->asked.version = resolver->space.version;
    resolver->asked.until = *until;
    frames_image(resolver->frames, place.handle)->is_jit = true;
    return frames_intern(resolver->frames, place);
}

static uint64_t *until_of(struct resolver *resolver, const struct cached_frame *slot)
{
    return &resolver->untils[slot - resolver->cache];
}

static bool is_generated(struct resolver *resolver, const struct mapping *mapping, uint64_t address)
{
    struct catalog *catalog = resolver->frames->catalog;
    if (!catalog_has_generated_code(catalog, mapping->image))
        return mapping->image == CATALOG_ANONYMOUS;
    resolver_keep_stack(resolver, &resolver->user);
    return catalog_runtime_names(catalog, resolver->process->pid, address, resolver->space.time);
}

static void look_up(struct resolver *resolver, enum cpu_mode mode, struct cached_frame *slot)
{
    const struct mapping *mapping =
        mode == MODE_USER ? space_find(&resolver->process->space, slot->address) : NULL;
    slot->is_generated = mapping && is_generated(resolver, mapping, slot->address);
    if (slot->is_generated) {
        slot->frame = generated_frame(resolver, slot->address, until_of(resolver, slot));
    } else if (mapping) {
        slot->frame = frames_intern(resolver->frames, mapping_place(mapping, slot->address));
    } else if (mode == MODE_KERNEL) {
        resolver_keep_stack(resolver, &resolver->user);
        slot->frame = frames_intern(resolver->frames,
                                    catalog_kernel(resolver->frames->catalog, slot->address));
    } else {
        slot->frame = frames_intern(resolver->frames,
                                    (struct catalog_place){CATALOG_UNMAPPED, slot->address});
        slot->version = 0; /* a later mapping may cover the address */
    }
}

/* Returns the slot with the address's frame, which lasts until the next call. `is_function` says
 * that the address stands for a function that a runtime interprets, and is in no code mapping. */
static inline const struct cached_frame *find_frame(struct resolver *resolver, enum cpu_mode mode,
                                                    uint64_t address, bool is_function)
{
    uint32_t version = resolver_version(resolver, resolver->process, mode);
    struct cached_frame *slot = resolver_slot(resolver, version, address);
    uint64_t key = is_function ? ~address : address;
    if (!cached_frame_is(slot, version, key) ||
        (slot->is_generated && resolver->space.time > *until_of(resolver, slot))) {
        *slot =
            (struct cached_frame){.address = key, .version = version, .is_generated = is_function};
        if (is_function)
            slot->frame = generated_frame(resolver, address, until_of(resolver, slot));
        else
            look_up(resolver, mode, slot);
    }
    resolver->space.generated_frames += slot->is_generated;
    return slot;
}

static const struct cached_frame *locate(struct resolver *resolver, enum cpu_mode mode,
                                         uint64_t address)
{
    return find_frame(resolver, mode, address, false);
}

void resolver_prefetch(struct resolver *resolver, const struct process *process, enum cpu_mode mode,
                       uint64_t address)
{
    const struct mapping *mapping = mode == MODE_USER ? space_find(&process->space, address) : NULL;
    if (mapping && mapping->image < resolver->frames->images.len)
        map_prefetch(&resolver->frames->images.at[mapping->image].by_offset,
                     mapping_place(mapping, address).offset);
}

static struct unwind_site user_site(struct unwind_space *space, uint64_t address)
{
    struct resolver *resolver = CONTAINER_OF(space, struct resolver, space);
    const struct cached_frame *entry = locate(resolver, MODE_USER, address);
    if (entry->is_generated)
        return (struct unwind_site){.frame = entry->frame,
                                    .code = UNWIND_CODE_ANONYMOUS,
                                    .until = *until_of(resolver, entry)};
    const struct frame *row = &resolver->frames->rows.at[entry->frame];
    if (!row->rule_sought) {
        resolver_keep_stack(resolver, &resolver->user);
        frames_rule(resolver->frames, entry->frame);
    }
    return (struct unwind_site){
        .rule = row->rule,
        .frame = entry->frame,
        .code = row->code,
        .until = UINT64_MAX,
        .asks_runtime =
            !row->rule && catalog_has_generated_code(resolver->frames->catalog, row->place.handle)};
}

static struct unwind_table *user_rules(struct unwind_space *space, uint64_t address,
                                       uint64_t *offset)
{
    struct resolver *resolver = CONTAINER_OF(space, struct resolver, space);
    const struct mapping *mapping = space_find(&resolver->process->space, address);
    if (!mapping || mapping->image == CATALOG_ANONYMOUS)
        return NULL;
    *offset = mapping_place(mapping, address).offset;
    if (!frames_image(resolver->frames, mapping->image)->rules_sought)
        resolver_keep_stack(resolver, &resolver->user);
    return frames_rules(resolver->frames, mapping->image);
}

static bool is_anonymous(struct unwind_space *space, uint64_t word)
{
    struct resolver *resolver = CONTAINER_OF(space, struct resolver, space);
    const struct mapping *mapping = space_find(&resolver->process->space, word);
    return mapping && mapping->image == CATALOG_ANONYMOUS;
}

static uint32_t leaf_frame(struct resolver *resolver, const struct timed_event *event)
{
    bool is_outside = event->mode == MODE_USER && resolver->process->pid == OUTSIDE_ID;
    uint32_t handle = event->sample.skidded               ? CATALOG_SKID
                      : event->mode == MODE_KERNEL_UNSEEN ? CATALOG_KERNEL_TIME
                      : event->mode == MODE_GUEST         ? CATALOG_GUEST
                      : event->mode == MODE_HYPERVISOR    ? CATALOG_HYPERVISOR
                      : is_outside                        ? CATALOG_OUTSIDE
                                                          : NO_ID;
    return handle == NO_ID
               ? locate(resolver, event->mode, event->sample.ip)->frame
               : frames_intern(resolver->frames, (struct catalog_place){.handle = handle});
}

/* Which entry after this interrupted address is no caller. */
static struct ppc_repair stale_entry(struct resolver *resolver, enum cpu_mode mode,
                                     uint64_t address, struct cursor callers)
{
    if (resolver->machine != EM_PPC64)
        return (struct ppc_repair){0};
    resolver_keep_stack(resolver, &resolver->user);
    if (mode == MODE_KERNEL)
        return frames_repair_ppc_kernel(resolver->frames, address, callers);
    uint32_t frame = locate(resolver, mode, address)->frame;
    const struct unwind_rule *rule = frames_rule(resolver->frames, frame);
    return (struct ppc_repair){rule ? unwind_ppc_stale_entry(rule) : 0};
}

/* Adds the chain after the sample's own address, and counts the user frames then in the list. In
 * user mode, the first becomes the interrupted address. */
static enum stack_cut add_chain(struct resolver *resolver, const struct timed_event *event,
                                size_t *user_frames)
{
    const struct timed_sample *sample = &event->sample;
    *user_frames = event->mode == MODE_USER;
    bool unwinds = sample->wants_unwinding && !sample->chain_leads, past_leaf = false;
    size_t entries = 0;
    for (const struct chain_part *part = sample->chain; part < sample->chain + sample->chain_parts;
         part++) {
        enum cpu_mode mode = part->mode;
        struct cursor addresses = part->addresses;
        bool is_wanted = mode == MODE_USER ||
                         (mode == MODE_KERNEL && event->mode != MODE_USER && !sample->skidded);
        struct ppc_repair stale = {0};
        for (bool first = part->starts_at_pc; addresses.left; first = false) {
            if (mode == MODE_USER && unwinds)
                return CUT_NONE;
            uint64_t address = cursor_u64(&addresses);
            /* The chain starts with the interrupted address, for which the sample's own stands.
             * With precise sampling the two can differ, even on either side of a system call.
             * On POWER, code that an interrupt or a signal stopped starts a further part. */
            bool is_leaf = !past_leaf && mode == event->mode && (!entries || first);
            past_leaf |= is_leaf;
            entries++;
            bool is_dropped = !first && stale.entry && !--stale.entry;
            bool is_gap = is_dropped && stale.is_gap;
            bool is_stale = !is_gap && (is_dropped || (!first && !address));
            address = is_gap ? UNKNOWN_KERNEL_CALLER : address;
            if (first && is_wanted)
                stale = stale_entry(resolver, mode, address, addresses);
            if (is_leaf && mode == MODE_USER && first && address != sample->ip)
                resolver->list[0] = locate(resolver, mode, address)->frame;
            if (is_leaf || is_stale || !is_wanted)
                continue;
            if (resolver->count == DEPTH_MAX)
                return CUT_DEPTH;
            if (mode == MODE_USER && !space_find(&resolver->process->space, address - !first))
                break; /* what the kernel took for a frame pointer was none */
            resolver->list[resolver->count++] = locate(resolver, mode, address - !first)->frame;
            *user_frames += mode == MODE_USER;
        }
    }
    return resolver->kernel_depth && entries >= resolver->kernel_depth ? CUT_DEPTH : CUT_NONE;
}

/* The kernel does not say why its walk stopped. We believe it reached the root if one of the last
 * frames is a known one: the C library's start-up code has no frame pointers. */
static enum stack_cut chain_end(struct resolver *resolver, const uint32_t *user, size_t count)
{
    for (size_t i = 1; i <= count && i <= 3; i++)
        if (frames_is_root(resolver->frames, user[count - i]))
            return CUT_NONE;
    return count ? CUT_FRAME_POINTER : CUT_NO_STACK;
}

static const struct unwind_rule *generated_rule(struct unwind_space *space, struct state *state,
                                                struct unwind_site *site)
{
    struct resolver *resolver = CONTAINER_OF(space, struct resolver, space);
    uint64_t function = 0;
    const struct unwind_rule *rule = catalog_generated(
        resolver->frames->catalog, resolver->process->pid, space->time, state, &function);
    if (!function)
        return rule;
    /* The interpreted function stands for the interpreter, as the sample's own address too. */
    bool is_leaf = site->frame == resolver->leaf;
    const struct cached_frame *slot = find_frame(resolver, MODE_USER, function, true);
    site->frame = slot->frame;
    site->until = MIN(site->until, *until_of(resolver, slot));
    if (is_leaf)
        resolver->leaf = resolver->list[0] = site->frame;
    return rule;
}

static enum stack_cut add_unwound(struct resolver *resolver, const struct timed_event *event)
{
    const struct timed_sample *sample = &event->sample;
    const struct unwind_abi *abi = unwind_abi(resolver->machine, sample->is_64bit);
    if (!sample->user.registers)
        return sample->foreign_order ? CUT_NO_UNWINDER : CUT_NO_STACK;
    if (!abi)
        return CUT_NO_UNWINDER;
    size_t start = event->mode == MODE_USER ? 0 : resolver->count, count = 0;
    enum stack_cut cut = (enum stack_cut)unwind_walk(
        abi, &resolver->user, &resolver->space, resolver->list + start, DEPTH_MAX - start, &count);
    if (!count)
        return cut;
    resolver->first_unwound = start;
    /* During an exec the registers are still those of the program before. */
    if (start && resolver_place(resolver, start).handle == CATALOG_UNMAPPED)
        return CUT_NO_STACK;
    resolver->count = start + count;
    return cut && sample->shed ? CUT_SHED : cut;
}

/* The chain lacks the function that a signal interrupted, which made no call. Returns how many
 * frames there are up to the signal's own, or 0 if there is none. */
static size_t frames_to_signal(struct resolver *resolver, const uint32_t *chain, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct frames *frames = resolver->frames;
        if (frames_image(frames, frames->rows.at[chain[i]].place.handle)->is_jit)
            continue;
        if (unwind_is_signal(frames_rule(frames, chain[i])))
            return i + 1;
    }
    return 0;
}

/* A chain of frame pointers skips the caller of a function that has set up no frame. So the copy is
 * unwound as far as it goes, and those frames replace the first ones of the chain. */
static enum stack_cut mend_chain(struct resolver *resolver, const struct timed_sample *sample,
                                 size_t user_frames, enum stack_cut cut)
{
    size_t start = resolver->count - user_frames, count = 0, entry = 0;
    uint32_t *user = resolver->list + start, unwound[LEAF_DEPTH];
    const struct unwind_abi *abi = unwind_abi(resolver->machine, sample->is_64bit);
    bool has_copy = sample->wants_unwinding && sample->user.registers && sample->user.valid;
    enum unwind_end end = UNWIND_JOINED;
    if (has_copy && abi && user_frames && resolver->count + LEAF_DEPTH <= DEPTH_MAX &&
        resolver->machine != EM_PPC64)
        end = unwind_along_chain(abi, &resolver->user, &resolver->space, unwound, LEAF_DEPTH,
                                 &count, &entry);
    resolver_end_loan(resolver);
    /* With precise sampling, the registers and the chain may be of different moments. */
    if (count && unwound[0] == user[0]) {
        size_t kept = end == UNWIND_JOINED && entry < user_frames ? user_frames - entry : 0;
        memmove(user + count, user + user_frames - kept, kept * sizeof *user);
        memcpy(user, unwound, count * sizeof *user);
        user_frames = count + kept;
        resolver->first_unwound = start;
        resolver->count = start + user_frames;
        if (end == UNWIND_WHOLE || end == UNWIND_DEPTH || end == UNWIND_LEAVING)
            return (enum stack_cut)end;
        size_t before_gap = frames_to_signal(resolver, user + count, kept);
        if (before_gap) {
            resolver->count = start + count + before_gap;
            return CUT_FRAME_POINTER;
        }
        if (end != UNWIND_JOINED)
            cut = CUT_NONE;
    }
    return cut ?: chain_end(resolver, user, user_frames);
}

static bool is_in_exec(const struct resolver *resolver, size_t kernel_frames)
{
    while (kernel_frames--) {
        uint64_t address = resolver_place(resolver, kernel_frames).offset;
        const char *name = catalog_kernel_function(resolver->frames->catalog, address).name;
        if (strstr(name, "load_elf_binary") || strstr(name, "execve"))
            return true;
    }
    return false;
}

/* A program that is being loaded has no frames yet, so the kernel's are the whole stack. The
 * registers are those of the program before, and may point into any function of this one. */
static enum stack_cut drop_frames_of_exec(struct resolver *resolver,
                                          const struct timed_event *event, size_t kernel_frames,
                                          enum stack_cut cut)
{
    const struct timed_sample *sample = &event->sample;
    bool is_named = is_in_exec(resolver, kernel_frames);
    /* Where the kernel's names do not tell, such registers lead nowhere: not to a second frame, and
     * as a rule to no stack at all. */
    bool lacks_stack = sample->wants_unwinding && !sample->user.valid && !sample->shed;
    bool is_early = event->time - resolver->process->began < LONGEST_EXEC;
    resolver->loading =
        is_named || (resolver->count <= kernel_frames + 1 &&
                     (lacks_stack || (is_early && (cut || !sample->wants_unwinding))));
    if (!resolver->loading)
        return cut;
    resolver->count = kernel_frames;
    return is_named ? CUT_NONE : CUT_NO_STACK;
}

static enum stack_cut add_callers(struct resolver *resolver, const struct timed_event *event)
{
    const struct process *process = resolver->process;
    if (process->pid == OUTSIDE_ID && event->mode == MODE_USER)
        return CUT_NAMESPACE;
    size_t user_frames;
    enum stack_cut cut = add_chain(resolver, event, &user_frames);
    if (process->pid == OUTSIDE_ID)
        return CUT_NAMESPACE;
    if (!process->space.tree && !process->ran_exec && event->mode != MODE_USER)
        return cut; /* a kernel thread */
    size_t kernel_frames = resolver->count - user_frames;
    if (!event->sample.wants_unwinding || event->sample.chain_leads)
        cut = mend_chain(resolver, &event->sample, user_frames, cut);
    else if (!cut)
        cut = resolver->count < DEPTH_MAX ? add_unwound(resolver, event) : CUT_DEPTH;
    resolver_end_loan(resolver);
    return process->loading && event->mode == MODE_KERNEL && cut != CUT_DEPTH
               ? drop_frames_of_exec(resolver, event, kernel_frames, cut)
               : cut;
}

/* With precise sampling, the stack is taken a little later than the sample's address. Its callers
 * hold only if the thread was still in that function, or in one that it called. */
static void put_leaf_back(struct resolver *resolver)
{
    uint32_t *list = resolver->list, leaf = resolver->leaf;
    if (!frames_in_same_function(resolver->frames, leaf, list[0])) {
        resolver->first_unwound = DEPTH_MAX;
        if (resolver->count > 1 && frames_in_same_function(resolver->frames, leaf, list[1])) {
            memmove(list, list + 1, --resolver->count * sizeof *list);
        } else {
            resolver->count = 1;
            resolver->cut = CUT_SKID;
        }
    }
    list[0] = leaf;
}

/* The unwinder knows only why it stopped. What the user can do about it depends on more. */
static enum stack_cut cause_of_cut(const struct resolver *resolver, const struct timed_event *event)
{
    const struct timed_sample *sample = &event->sample;
    uint32_t last = resolver_place(resolver, resolver->count - 1).handle;
    bool is_jit = frames_image(resolver->frames, last)->is_jit;
    enum stack_cut missing = resolver->live ? CUT_NO_IMAGE : CUT_NOT_FOUND;
    if (sample->has_chain && sample->cookie)
        return CUT_DEFERRED;
    if (event->type == TIMED_ALLOCATION && !sample->is_page &&
        (resolver->cut == CUT_STACK_COPY || resolver->cut == CUT_UNTOUCHED ||
         resolver->cut == CUT_OTHER_STACK || resolver->cut == CUT_NO_STACK))
        return CUT_ALLOCATION;
    switch (resolver->cut) {
    case CUT_STACK_COPY:
        return sample->user.requested >= LARGEST_COPY ? CUT_LARGEST_COPY : CUT_STACK_COPY;
    case CUT_NO_RULES:
        return is_jit || catalog_has_generated_code(resolver->frames->catalog, last) ? CUT_JIT
                                                                                     : CUT_NO_RULES;
    case CUT_BAD_RULES:
        return event->type == TIMED_SLEEPER ? CUT_NO_REGISTERS : CUT_BAD_RULES;
    case CUT_FRAME_POINTER:
        /* Without its binary, we cannot tell whether the last frame is a root. */
        if (!is_jit && last != CATALOG_UNMAPPED && !frames_rules(resolver->frames, last))
            return missing;
        return is_jit ? CUT_JIT : CUT_FRAME_POINTER;
    case CUT_UNMAPPED:
        return resolver->records_lost ? CUT_UNMAPPED : CUT_BAD_ADDRESS;
    case CUT_NO_STACK:
        return event->mode == MODE_USER && sample->wants_unwinding && sample->user.registers
                   ? CUT_UNTOUCHED
                   : CUT_NO_USER_STACK;
    case CUT_NO_IMAGE:
        return missing;
    default:
        return resolver->cut;
    }
}

static void resolve_stack(struct resolver *resolver, const struct timed_event *event)
{
    resolver->user = event->sample.user;
    resolver->leaf = resolver->list[0] = leaf_frame(resolver, event);
    resolver->cut = add_callers(resolver, event);
    resolver_end_loan(resolver);
    if (resolver->list[0] != resolver->leaf)
        put_leaf_back(resolver);
    if (resolver->cut) {
        resolver->cut = cause_of_cut(resolver, event);
        resolver->list[resolver->count++] = frames_intern(
            resolver->frames, (struct catalog_place){CATALOG_TRUNCATED, resolver->cut});
    }
}

void resolver_init(struct resolver *resolver, struct frames *frames)
{
    resolver->frames = frames;
    resolver->space = (struct unwind_space){.site = user_site,
                                            .locate = user_rules,
                                            .generated = generated_rule,
                                            .is_anonymous = is_anonymous,
                                            .rows = resolver->flat_rows};
}

void resolve(struct resolver *resolver, const struct process *process,
             const struct timed_event *event)
{
    resolver->process = process;
    resolver->space.version = (uint32_t)process->space.version;
    resolver->space.time = event->time;
    resolver->space.generated_frames = 0;
    resolver->cut = CUT_NONE;
    resolver->loading = false;
    resolver->count = 1;
    resolver->first_unwound = DEPTH_MAX;
    if (event->sample.wants_unwinding || event->sample.has_chain)
        resolve_stack(resolver, event);
    else
        resolver->list[0] = leaf_frame(resolver, event);
    if (resolver->space.generated_frames)
        catalog_count_anonymous(resolver->frames->catalog, process->pid,
                                resolver->space.generated_frames);
}

uint32_t resolver_frame(struct resolver *resolver, uint64_t address)
{
    return locate(resolver, address >> 63 ? MODE_KERNEL : MODE_USER, address)->frame;
}

void resolver_forget(struct resolver *resolver)
{
    memset(resolver->cache, 0, sizeof resolver->cache);
    memset(resolver->flat_rows, 0, sizeof resolver->flat_rows);
}
