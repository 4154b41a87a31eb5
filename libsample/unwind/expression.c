/* The DWARF expressions that call frame information may hold (DWARF 5, sections 2.5 and 6.4.2). */
#include "libsample/base/alloc.h"
#include "libsample/cfi/leb.h"
#include "libsample/unwind/state.h"

#include <dwarf.h>

struct evaluation {
    struct state *state;
    struct cursor code; /* all of it */
    struct cursor in;   /* fails on any fault */
    uint64_t stack[32];
    size_t depth;
};

static void push(struct evaluation *run, uint64_t value)
{
    if (run->depth < COUNT_OF(run->stack))
        run->stack[run->depth++] = value;
    else
        cursor_fail(&run->in);
}

static uint64_t peek(struct evaluation *run, size_t below_top)
{
    if (below_top < run->depth)
        return run->stack[run->depth - 1 - below_top];
    cursor_fail(&run->in);
    return 0;
}

static uint64_t pop(struct evaluation *run)
{
    uint64_t value = peek(run, 0);
    run->depth -= run->depth > 0;
    return value;
}

static void push_register(struct evaluation *run, uint64_t number)
{
    const struct state *state = run->state;
    unsigned slot = rule_slot(state->abi->machine, number);
    if (abi_is_x86(state->abi) && slot == X86_PC) /* the PLT's rule asks for it */
        slot = SLOT_PC;
    if (state_knows(state, slot))
        push(run, state->value[slot] + cursor_signed_varint(&run->in));
    else
        cursor_fail(&run->in);
}

static void dereference(struct evaluation *run, unsigned size)
{
    uint64_t word;
    if (size >= 1 && size <= run->state->abi->word && state_read(run->state, pop(run), &word))
        push(run, word & UINT64_MAX >> (64 - 8 * size));
    else
        cursor_fail(&run->in);
}

static void branch(struct evaluation *run, bool taken)
{
    int16_t distance = (int16_t)cursor_u16(&run->in);
    if (!taken || run->in.failed)
        return;
    uint64_t target = run->code.left - run->in.left + (uint64_t)distance;
    run->in = run->code;
    cursor_take(&run->in, target);
}

static uint64_t combine(struct evaluation *run, unsigned opcode)
{
    uint64_t b = pop(run), a = pop(run);
    int64_t signed_a = (int64_t)a, signed_b = (int64_t)b;
    switch (opcode) {
    case DW_OP_and:
        return a & b;
    case DW_OP_or:
        return a | b;
    case DW_OP_xor:
        return a ^ b;
    case DW_OP_plus:
        return a + b;
    case DW_OP_minus:
        return a - b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_shl:
        return b < 64 ? a << b : 0;
    case DW_OP_shr:
        return b < 64 ? a >> b : 0;
    case DW_OP_shra:
        return (uint64_t)(signed_a >> (b < 64 ? b : 63));
    case DW_OP_eq:
        return a == b;
    case DW_OP_ne:
        return a != b;
    case DW_OP_lt:
        return signed_a < signed_b;
    case DW_OP_le:
        return signed_a <= signed_b;
    case DW_OP_gt:
        return signed_a > signed_b;
    case DW_OP_ge:
        return signed_a >= signed_b;
    default:
        if (opcode == DW_OP_div && b)
            return signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b);
        if (opcode == DW_OP_mod && b)
            return a % b;
        cursor_fail(&run->in);
        return 0;
    }
}

/* The value that an operation pushes. */
static uint64_t produce(struct evaluation *run, unsigned opcode)
{
    struct cursor *in = &run->in;
    switch (opcode) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return opcode - DW_OP_lit0;
    case DW_OP_const1u:
        return cursor_u8(in);
    case DW_OP_const1s:
        return (uint64_t)(int8_t)cursor_u8(in);
    case DW_OP_const2u:
        return cursor_u16(in);
    case DW_OP_const2s:
        return (uint64_t)(int16_t)cursor_u16(in);
    case DW_OP_const4u:
        return cursor_u32(in);
    case DW_OP_const4s:
        return (uint64_t)(int32_t)cursor_u32(in);
    case DW_OP_const8u:
    case DW_OP_const8s:
        return cursor_u64(in);
    case DW_OP_constu:
        return cursor_varint(in);
    case DW_OP_consts:
        return cursor_signed_varint(in);
    case DW_OP_dup:
        return peek(run, 0);
    case DW_OP_over:
        return peek(run, 1);
    case DW_OP_pick:
        return peek(run, cursor_u8(in));
    case DW_OP_neg:
        return -pop(run);
    case DW_OP_not:
        return ~pop(run);
    case DW_OP_abs:
        return (int64_t)peek(run, 0) < 0 ? -pop(run) : pop(run);
    case DW_OP_plus_uconst:
        return pop(run) + cursor_varint(in);
    default:
        return combine(run, opcode);
    }
}

/* Moves the top of the stack below the `count` - 1 values under it. */
static void sink_top(struct evaluation *run, size_t count)
{
    uint64_t top = peek(run, 0);
    if (count > run->depth) {
        cursor_fail(&run->in);
        return;
    }
    uint64_t *first = run->stack + run->depth - count;
    memmove(first + 1, first, (count - 1) * sizeof *first);
    *first = top;
}

static void operate(struct evaluation *run, unsigned opcode)
{
    switch (opcode) {
    case DW_OP_breg0 ... DW_OP_breg31:
        push_register(run, opcode - DW_OP_breg0);
        break;
    case DW_OP_bregx:
        push_register(run, cursor_varint(&run->in));
        break;
    case DW_OP_deref:
    case DW_OP_deref_size:
        dereference(run, opcode == DW_OP_deref ? run->state->abi->word : cursor_u8(&run->in));
        break;
    case DW_OP_skip:
    case DW_OP_bra:
        branch(run, opcode == DW_OP_skip || pop(run));
        break;
    case DW_OP_swap:
    case DW_OP_rot:
        sink_top(run, opcode == DW_OP_swap ? 2 : 3);
        break;
    case DW_OP_drop:
        pop(run);
        break;
    case DW_OP_nop:
        break;
    default:
        push(run, produce(run, opcode));
    }
}

bool state_evaluate(struct state *state, const uint8_t *code, size_t size, const uint64_t *first,
                    unsigned *budget, uint64_t *result)
{
    struct evaluation run = {state, cursor_over_le(code, size), cursor_over_le(code, size)};
    if (first)
        push(&run, *first);
    while (run.in.left) {
        if (!*budget)
            return false;
        --*budget;
        operate(&run, cursor_u8(&run.in));
    }
    *result = pop(&run);
    return !run.in.failed;
}
