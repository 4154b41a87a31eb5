#include "libsample/unwind/flow.h"

#include "libsample/unwind/x86.h"

#include <sys/param.h>

enum {
    INSTRUCTIONS_MAX = 4096, /* in one search */
    FRAME_MAX = 1 << 28,
};

/* A value in terms of the registers at the start of the search. */
struct flow_value {
    uint8_t base;   /* X86_SP, X86_FP, or NO_SLOT if the value is unknown */
    bool in_memory; /* it is what was stored at that address, and not the address */
    int64_t offset;
};

/* One way through the code, as far as it has been followed. */
struct flow_path {
    uint64_t at;
    struct flow_value sp, fp;
    struct flow_value fp_slot; /* where it stored the first frame pointer */
    struct flow_value call_sp; /* the highest stack pointer at a call */
    bool called, popped;       /* `popped`: it has begun to restore registers */
};

struct flow_search {
    struct unwind_table *table;
    VEC(struct flow_path) now, after_call; /* the ways with the fewest calls come first */
    struct map visited;
    struct flow_path path;
    uint64_t goal;        /* the offset that is looked for, or 0 */
    bool skips_dead_ends; /* it does not go on after a call to a function that never returns */
    bool incomplete;      /* some way could not be followed */
    uint64_t code_offset;
    size_t code_size;
    uint8_t code[512];
};

static const struct flow_value UNKNOWN = {NO_SLOT}, FIRST_FP = {X86_FP};

static bool is_same(struct flow_value a, struct flow_value b)
{
    return a.base != NO_SLOT && a.base == b.base && a.in_memory == b.in_memory &&
           a.offset == b.offset;
}

static struct flow_value plus(struct flow_value value, int64_t amount)
{
    value.offset += amount;
    return value.in_memory || llabs(value.offset) > FRAME_MAX ? UNKNOWN : value;
}

static void store_fp(struct flow_path *path, struct flow_value address)
{
    if (path->fp_slot.base == NO_SLOT && is_same(path->fp, FIRST_FP))
        path->fp_slot = address;
}

static void load_fp(struct flow_path *path, struct flow_value address)
{
    path->fp = (struct flow_value){address.base, true, address.offset};
    if (is_same(address, path->fp_slot))
        path->fp = FIRST_FP;
    else if (address.base == X86_SP && address.offset < 0)
        path->fp = UNKNOWN;
}

static void note_call(struct flow_path *path)
{
    path->called = true;
    path->popped = false;
    if (path->sp.base != NO_SLOT &&
        (path->call_sp.base != path->sp.base || path->call_sp.offset < path->sp.offset))
        path->call_sp = path->sp;
}

static void track_registers(struct flow_path *path, struct x86_instruction code, int64_t word)
{
    if (code.action == X86_LEAVE)
        path->sp = plus(path->fp, 0);
    switch (code.action) {
    case X86_PUSH_FP:
        store_fp(path, plus(path->sp, -word));
        /* fall through */
    case X86_PUSH:
        path->sp = plus(path->sp, -word);
        break;
    case X86_LEAVE:
    case X86_POP_FP:
        load_fp(path, path->sp);
        /* fall through */
    case X86_POP_SAVED:
    case X86_POP:
        path->popped |= code.action != X86_POP;
        path->sp = plus(path->sp, word);
        break;
    case X86_ADD_TO_SP:
    case X86_SP_FROM_FP:
        path->sp = plus(code.action == X86_ADD_TO_SP ? path->sp : path->fp, code.operand);
        break;
    case X86_FP_FROM_SP:
        path->fp = plus(path->sp, code.operand);
        break;
    case X86_LOAD_FP:
        load_fp(path, plus(path->sp, code.operand));
        break;
    case X86_STORE_FP:
        store_fp(path, plus(path->sp, code.operand));
        break;
    case X86_CHANGE_SP:
        path->sp = UNKNOWN;
        break;
    case X86_CHANGE_FP:
        path->fp = UNKNOWN;
        break;
    default:
        break;
    }
}

static struct x86_instruction fetch(struct flow_search *search, uint64_t offset)
{
    uint64_t within = offset - search->code_offset;
    if (within >= search->code_size || search->code_size - within < X86_INSTRUCTION_MAX) {
        ssize_t got = pread(binary_fd(search->table->binary), search->code, sizeof search->code,
                            (off_t)offset);
        search->code_offset = offset;
        search->code_size = got > 0 ? (size_t)got : 0;
        within = 0;
    }
    return x86_decode(search->code + within, MIN(search->code_size - within, X86_INSTRUCTION_MAX),
                      search->table->abi->word == 8);
}

static struct flow_path path_from(uint64_t offset)
{
    return (struct flow_path){offset, {X86_SP}, FIRST_FP, UNKNOWN, UNKNOWN};
}

/* Moves `search->path` to an instruction that has not been visited. False if there is none. */
static bool next_place(struct flow_search *search)
{
    while (search->visited.len < INSTRUCTIONS_MAX) {
        if (!search->now.len) {
            vec_each (path, &search->after_call)
                vec_push(&search->now, *path);
            search->after_call.len = 0;
        }
        if (!search->now.len)
            return false;
        search->path = search->now.at[--search->now.len];
        uint32_t fresh = (uint32_t)search->visited.len;
        if (map_intern(&search->visited, search->path.at, fresh) == fresh)
            return true;
    }
    search->incomplete = true;
    return false;
}

static bool may_return(struct unwind_table *table, uint64_t function);

/* 32-bit code finds its own address by calling `mov (%esp), REGISTER; ret`, even without a frame.
 */
static enum x86_action action_of_call(const struct unwind_table *table, uint64_t callee)
{
    uint8_t code[4];
    if (table->abi->word != 4 || !binary_read(table->binary, callee, code, sizeof code) ||
        code[0] != 0x8b || (code[1] & 0xc7) != 4 || code[2] != 0x24 || code[3] != 0xc3)
        return X86_CALL;
    return code[1] == 0x2c ? X86_CHANGE_FP : X86_OTHER;
}

/* Queues the ways on from the path's instruction. True if that instruction leaves the function. */
static bool follow(struct flow_search *search)
{
    struct flow_path path = search->path;
    struct x86_instruction code = fetch(search, path.at);
    enum thunk_kind thunk = code.action == X86_CALL ? thunk_at(search->table, path.at) : THUNK_NONE;
    path.at += code.size;
    if (thunk)
        code.action = thunk == THUNK_RETURN ? X86_RETURN : X86_JUMP_INDIRECT;
    else if (code.action == X86_CALL)
        code.action = action_of_call(search->table, path.at + (uint64_t)code.operand);
    track_registers(&path, code, search->table->abi->word);
    switch (code.action) {
    case X86_STOP:
    case X86_RETURN:
        return code.action == X86_RETURN;
    case X86_JUMP_GLOBAL:
    case X86_JUMP_INDIRECT: /* a tail call after an epilogue; otherwise most likely a switch */
        search->incomplete = true;
        return code.action == X86_JUMP_GLOBAL || path.popped;
    case X86_CALL:
    case X86_CALL_INDIRECT:
        note_call(&path);
        if (code.action != X86_CALL || !search->skips_dead_ends || path.at == search->goal ||
            may_return(search->table, path.at + (uint64_t)code.operand))
            vec_push(&search->after_call, path);
        return false;
    case X86_BRANCH:
        vec_push(&search->now, path);
        /* fall through */
    case X86_JUMP:
        path.at += (uint64_t)code.operand;
        /* fall through */
    default:
        vec_push(&search->now, path);
        return false;
    }
}

static void search_free(struct flow_search *search)
{
    vec_free(&search->now);
    vec_free(&search->after_call);
    map_free(&search->visited);
}

/* `place` is where the return address is. Nothing is known of the other saved registers. */
static const struct unwind_rule *make_rule(struct unwind_table *table, struct flow_value place,
                                           struct step fp, uint8_t flags)
{
    int32_t word = table->abi->word;
    struct cfi_row row = {
        {RECOVER_REGISTER, .from = place.base, .offset = (int32_t)place.offset + word},
        .flags = flags,
        .return_slot = X86_PC};
    for (unsigned slot = 0; slot < X86_PC; slot++)
        row.slots[slot].how = slot == X86_SP ? RECOVER_SAME : RECOVER_UNDEFINED;
    row.slots[X86_FP] = fp;
    row.slots[X86_PC] = (struct step){RECOVER_SAVED, .offset = -word};
    return rule_intern(&table->rules, &row);
}

static const struct unwind_rule *rule_at_return(struct unwind_table *table,
                                                const struct flow_path *path)
{
    struct flow_value sp = path->sp;
    /* After a call that never returns comes another function, which seems to return without having
     * had a frame. */
    if (sp.base == NO_SLOT || sp.offset < 0 ||
        (path->call_sp.base == sp.base && path->call_sp.offset >= sp.offset))
        return NULL;
    struct step fp = {is_same(path->fp, FIRST_FP) ? RECOVER_SAME : RECOVER_UNDEFINED};
    if (path->fp.in_memory && path->fp.base == sp.base)
        fp = (struct step){RECOVER_SAVED,
                           .offset = (int32_t)(path->fp.offset - sp.offset - table->abi->word)};
    return make_rule(table, sp, fp, path->called ? 0 : RULE_CERTAIN);
}

static const struct unwind_rule *search_for_return(struct flow_search *search)
{
    vec_push(&search->now, search->path);
    const struct unwind_rule *rule = NULL;
    while (!rule && next_place(search))
        rule = follow(search) ? rule_at_return(search->table, &search->path) : NULL;
    search_free(search);
    return rule;
}

/* Its search does not ask this of the functions that it meets, so the recursion is one deep. */
static bool may_return(struct unwind_table *table, uint64_t function)
{
    uint32_t answer = map_get(&table->returns, function);
    if (answer == NO_ID) {
        struct flow_search search = {table, .path = path_from(function)};
        answer = search_for_return(&search) || search.incomplete;
        map_set(&table->returns, function, answer);
    }
    return answer;
}

const struct unwind_rule *flow_to_return(struct unwind_table *table, uint64_t offset, bool exact)
{
    struct flow_search search = {table, .path = path_from(offset), .skips_dead_ends = true};
    uint64_t callee;
    bool is_direct = !exact && flow_call_before(table, offset, &callee) == CALL_DIRECT;
    if (is_direct && !may_return(table, callee))
        return NULL;
    if (!exact && (!is_direct || action_of_call(table, callee) == X86_CALL))
        note_call(&search.path);
    return search_for_return(&search);
}

/* The search began with the stack pointer at the return address. */
static const struct unwind_rule *rule_after_entry(struct unwind_table *table,
                                                  const struct flow_path *path)
{
    struct flow_value place = {X86_SP, false, -path->sp.offset};
    if (path->sp.base != X86_SP && path->fp.base == X86_SP && !path->fp.in_memory)
        place = (struct flow_value){X86_FP, false, -path->fp.offset};
    else if (path->sp.base != X86_SP)
        return NULL;
    struct step fp = {is_same(path->fp, FIRST_FP) ? RECOVER_SAME : RECOVER_UNDEFINED};
    if (fp.how != RECOVER_SAME && path->fp_slot.base == X86_SP)
        fp = (struct step){RECOVER_SAVED,
                           .offset = (int32_t)(path->fp_slot.offset - table->abi->word)};
    return place.offset >= 0 ? make_rule(table, place, fp, 0) : NULL;
}

struct flow_arrival flow_from_entry(struct unwind_table *table, uint64_t entry, uint64_t offset)
{
    struct flow_search search = {table, .goal = offset, .skips_dead_ends = true};
    vec_push(&search.now, path_from(entry));
    bool arrived;
    while ((arrived = next_place(&search)) && search.path.at != offset)
        follow(&search);
    search_free(&search);
    if (!arrived)
        return (struct flow_arrival){search.incomplete};
    struct flow_arrival arrival = {true, rule_after_entry(table, &search.path)};
    search.path.sp = UNKNOWN;
    if (is_same(search.path.fp, search.path.fp_slot))
        arrival.by_record = rule_after_entry(table, &search.path);
    return arrival;
}

enum call_kind flow_call_before(struct unwind_table *table, uint64_t offset, uint64_t *target)
{
    uint8_t code[7];
    uint64_t address;
    if (!table_locate(table, offset - 1, &address) || offset < sizeof code ||
        !binary_read(table->binary, offset - sizeof code, code, sizeof code))
        return CALL_NONE;
    enum call_kind kind = CALL_NONE;
    for (size_t size = 2; size <= sizeof code; size++) {
        struct x86_instruction call =
            x86_decode(code + sizeof code - size, size, table->abi->word == 8);
        if (call.size == size && call.action == X86_CALL_INDIRECT)
            kind = CALL_INDIRECT;
        if (call.size == size && call.action == X86_CALL &&
            binary_offset(table->binary, address + 1 + (uint64_t)call.operand, target))
            return CALL_DIRECT;
    }
    return kind;
}
