#include "record/source/spans/sites.h"

#include "libsample/base/buffer.h"
#include "libsample/elf/ehframe.h"
#include "libsample/unwind/x86.h"

#include <elf.h>
#include <errno.h>

enum {
    MOST_FUNCTIONS = 64, /* that one call can jump on to */
    MOST_CALLERS = 256,
    STACK_CHECK = 8, /* instructions, at most */
    LARGEST_FUNCTION = 16 << 20,
};

struct decoded_instruction {
    uint64_t address, next, target;
    enum x86_action action;
};

typedef VEC(struct decoded_instruction) instruction_vec;

struct site_search {
    struct binary *binary;
    site_vec *sites;
    VEC(struct extent) code; /* the functions, and all that they jump to */
    size_t entries;          /* how many of those are the functions */
    bool escapes;            /* a call may end in code that we cannot probe */
};

static bool read_code(struct binary *binary, uint64_t start, uint64_t size, struct buffer *code)
{
    uint64_t offset;
    vec_reserve(code, size);
    code->len = size;
    return binary_offset(binary, start, &offset) && binary_read(binary, offset, code->at, size);
}

/* A probe in the middle of an instruction would change the program. So this stops at the first one
 * that it does not know, and returns whether it reached the end. */
static bool disassemble(struct binary *binary, const struct extent *function, instruction_vec *all)
{
    AUTO(buffer_free) struct buffer code = {0};
    if (function->size > LARGEST_FUNCTION ||
        !read_code(binary, function->start, function->size, &code))
        return false;
    for (size_t at = 0; at < code.len;) {
        const uint8_t *bytes = code.at + at;
        struct x86_instruction next = x86_decode(bytes, code.len - at, true);
        if (*bytes == 0xcc || *bytes == 0xf4) /* int3 and hlt */
            next = (struct x86_instruction){X86_OTHER, 1};
        else if (code.len - at >= 2 && !memcmp(bytes, "\x0f\x0b", 2)) /* ud2 */
            next = (struct x86_instruction){X86_OTHER, 2};
        else if (next.action == X86_STOP)
            return false;
        uint64_t address = function->start + at, end = address + next.size;
        vec_push(all, (struct decoded_instruction){
                          address, end, end + (uint64_t)(int64_t)next.operand, next.action});
        at += next.size;
    }
    return true;
}

static void add_site(struct site_search *search, uint64_t address, enum site_kind kind)
{
    uint64_t offset;
    if (binary_offset(search->binary, address, &offset))
        vec_push(search->sites, (struct probe_site){offset, kind});
}

static void follow_jump(struct site_search *search, uint64_t target)
{
    vec_each (known, &search->code)
        if (extent_holds(known, target))
            return;
    struct extent function;
    if (search->code.len < MOST_FUNCTIONS && function_at(search->binary, target, &function))
        vec_push(&search->code, function);
    else
        search->escapes = true;
}

/* Whether the code at this address makes one call, and then starts the function again. */
static bool grows_stack(const struct extent *function, const instruction_vec *all, uint64_t address)
{
    size_t calls = 0;
    vec_each (instruction, all) {
        if (instruction->address < address)
            continue;
        calls += instruction->action == X86_CALL;
        if (instruction->action == X86_JUMP)
            return calls == 1 && instruction->target == function->start;
        if (instruction->action == X86_BRANCH || instruction->action == X86_RETURN)
            break;
    }
    return false;
}

/* A Go function first checks its stack, and starts again after moving it to a larger one. */
static uint64_t entry_of(struct binary *binary, const struct extent *function,
                         const instruction_vec *all)
{
    uint64_t entry = function->start;
    for (size_t i = 0; i < all->len && i < STACK_CHECK && binary_has_section(binary, ".gopclntab");
         i++)
        if (all->at[i].action == X86_BRANCH && grows_stack(function, all, all->at[i].target))
            entry = all->at[i].next;
    return entry;
}

/* A compiler may start a loop at the first instruction, and one overload may jump to another. */
static bool is_entry_start(const struct site_search *search, uint64_t address)
{
    for (size_t i = 0; i < search->entries; i++)
        if (search->code.at[i].start == address)
            return true;
    return false;
}

static void add_returns(struct site_search *search, struct extent function, bool is_entry)
{
    instruction_vec all = {0};
    search->escapes |= !disassemble(search->binary, &function, &all);
    uint64_t entry = entry_of(search->binary, &function, &all);
    if (is_entry)
        add_site(search, entry, SITE_ENTRY);
    vec_each (instruction, &all) {
        bool jumps = instruction->action == X86_JUMP || instruction->action == X86_BRANCH;
        if (jumps && (extent_holds(&function, instruction->target)
                          ? is_entry && instruction->target == entry
                          : is_entry_start(search, instruction->target)))
            add_site(search, instruction->address, SITE_LOOP);
        if (instruction->action == X86_RETURN)
            add_site(search, instruction->address, SITE_RETURN);
        else if (jumps)
            follow_jump(search, instruction->target);
        search->escapes |=
            instruction->action == X86_JUMP_INDIRECT || instruction->action == X86_JUMP_GLOBAL;
    }
    vec_free(&all);
}

static bool is_call(struct binary *binary, uint64_t address)
{
    struct extent caller;
    instruction_vec all = {0};
    bool found = false;
    if (function_at(binary, address, &caller))
        disassemble(binary, &caller, &all);
    /* After a call that never returns there may be another function. */
    vec_each (instruction, &all)
        found |= instruction->address == address && instruction->action == X86_CALL &&
                 extent_holds(&caller, instruction->next);
    vec_free(&all);
    return found;
}

/* A call that ends in a jump to a library comes back to its caller, where it can be seen. */
static void add_callers(struct site_search *search, const struct span_function *function)
{
    struct section_span text = binary_span(search->binary, ".text");
    AUTO(buffer_free) struct buffer code = {0};
    size_t callers = 0;
    if (text.size > INT32_MAX || !read_code(search->binary, text.address, text.size, &code))
        return;
    for (size_t at = 0; at + 5 <= code.len && callers < MOST_CALLERS; at++) {
        int32_t distance;
        if (code.at[at] != 0xe8)
            continue;
        memcpy(&distance, code.at + at + 1, sizeof distance);
        uint64_t after = text.address + at + 5;
        vec_each (entry, &function->code)
            if (after + (uint64_t)(int64_t)distance == entry->start &&
                is_call(search->binary, after - 5)) {
                add_site(search, after, SITE_RETURNED);
                callers++;
            }
    }
}

bool sites_find(const struct span_function *function, site_vec *sites, struct error *error)
{
    if (binary_machine(function->binary) != EM_X86_64)
        return error_set(error, ENOTSUP,
                         "--span works on x86-64 programs only; mark %s with <oprec.h>",
                         function->name);
    if (function->code.len > MOST_FUNCTIONS)
        return error_set(
            error, E2BIG,
            "--span: over %d functions are called %s; give its scope too, or its mangled name",
            MOST_FUNCTIONS, function->name);
    struct site_search search = {function->binary, sites, .entries = function->code.len};
    vec_each (code, &function->code)
        vec_push(&search.code, *code);
    for (size_t i = 0; i < search.code.len; i++)
        add_returns(&search, search.code.at[i], i < function->code.len);
    if (search.escapes)
        add_callers(&search, function);
    vec_free(&search.code);
    return true;
}
