/* Runs call frame instructions (DWARF 5, section 6.4.2). */
#include "libsample/cfi/cfi.h"
#include "libsample/cfi/leb.h"

#include <dwarf.h>
#include <elf.h>

enum {
    PROGRAM_MAX = 256 << 10, /* bytes; the largest functions that we know have a tenth of it */
    REMEMBERED_MAX = 16,
};

struct cfi_machine {
    const struct cfi *cfi;
    const struct cfi_entry *entry;
    struct cursor in;
    uint64_t distance; /* to the address that is wanted */
    bool arrived;
    struct cfi_row *row;
    struct cfi_row initial;
    struct cfi_row *remembered;
    size_t depth;
};

static int32_t narrowed(struct cfi_machine *machine, uint64_t offset)
{
    if ((int64_t)offset != (int32_t)offset)
        cursor_fail(&machine->in);
    return (int32_t)offset;
}

static int32_t factored(struct cfi_machine *machine, uint64_t offset)
{
    return narrowed(machine, offset * machine->entry->data_factor);
}

/* On ppc64le 108 is a vector register, but the link register in an old GCC's .debug_frame. */
static uint8_t slot_of(const struct cfi_machine *machine, uint64_t number)
{
    uint32_t target = machine->cfi->machine;
    if (target == EM_PPC64 && number == 108 && machine->entry->return_register == 108)
        return PPC_LINK;
    return (uint8_t)rule_slot(target, number);
}

static uint8_t read_slot(struct cfi_machine *machine)
{
    return slot_of(machine, cursor_varint(&machine->in));
}

static struct step read_expression(struct cfi_machine *machine, enum recovery how)
{
    uint64_t size = cursor_varint(&machine->in);
    const uint8_t *start = cursor_take(&machine->in, size);
    if (!start || size > UINT8_MAX) {
        cursor_fail(&machine->in);
        return (struct step){RECOVER_UNDEFINED};
    }
    return (struct step){how, .size = (uint8_t)size,
                         .offset = (int32_t)(start - machine->row->bytes)};
}

static void advance(struct cfi_machine *machine, uint64_t units)
{
    uint64_t bytes = units * machine->entry->code_factor;
    machine->arrived = bytes > machine->distance;
    machine->distance -= bytes;
}

/* The instruction's operands after the register. */
static struct step read_step(struct cfi_machine *machine, unsigned opcode, unsigned slot)
{
    struct cursor *in = &machine->in;
    switch (opcode) {
    case DW_CFA_offset_extended:
        return (struct step){RECOVER_SAVED, .offset = factored(machine, cursor_varint(in))};
    case DW_CFA_offset_extended_sf:
        return (struct step){RECOVER_SAVED, .offset = factored(machine, cursor_signed_varint(in))};
    case DW_CFA_GNU_negative_offset_extended:
        return (struct step){RECOVER_SAVED, .offset = factored(machine, -cursor_varint(in))};
    case DW_CFA_val_offset:
        return (struct step){RECOVER_CFA, .offset = factored(machine, cursor_varint(in))};
    case DW_CFA_val_offset_sf:
        return (struct step){RECOVER_CFA, .offset = factored(machine, cursor_signed_varint(in))};
    case DW_CFA_register:
        return (struct step){RECOVER_REGISTER, .from = read_slot(machine)};
    case DW_CFA_expression:
        return read_expression(machine, RECOVER_SAVED_EXPRESSION);
    case DW_CFA_val_expression:
        return read_expression(machine, RECOVER_EXPRESSION);
    case DW_CFA_undefined:
        return (struct step){RECOVER_UNDEFINED};
    case DW_CFA_restore_extended:
        return slot < SLOTS ? machine->initial.slots[slot] : (struct step){RECOVER_SAME};
    case DW_CFA_same_value:
        return (struct step){RECOVER_SAME};
    default:
        cursor_fail(in);
        return (struct step){RECOVER_UNDEFINED};
    }
}

static void set_register(struct cfi_machine *machine, unsigned opcode, unsigned slot)
{
    struct step step = read_step(machine, opcode, slot);
    if (slot < SLOTS)
        machine->row->slots[slot] = step;
}

static void set_cfa(struct cfi_machine *machine, unsigned opcode)
{
    struct step *cfa = &machine->row->cfa;
    struct cursor *in = &machine->in;
    if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf)
        *cfa = (struct step){RECOVER_REGISTER, .from = read_slot(machine)};
    if (cfa->how != RECOVER_REGISTER)
        cursor_fail(in);
    else if (opcode == DW_CFA_def_cfa_register)
        cfa->from = read_slot(machine);
    else if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
        cfa->offset = narrowed(machine, cursor_varint(in));
    else
        cfa->offset = factored(machine, cursor_signed_varint(in));
}

static void run_extended(struct cfi_machine *machine, unsigned opcode)
{
    struct cursor *in = &machine->in;
    switch (opcode) {
    case DW_CFA_nop:
    case DW_CFA_AARCH64_negate_ra_state: /* signatures are always stripped */
        break;
    case DW_CFA_GNU_args_size:
        cursor_varint(in);
        break;
    case DW_CFA_advance_loc1:
        advance(machine, cursor_u8(in));
        break;
    case DW_CFA_advance_loc2:
        advance(machine, cursor_u16(in));
        break;
    case DW_CFA_advance_loc4:
        advance(machine, cursor_u32(in));
        break;
    case DW_CFA_remember_state:
        if (machine->depth < REMEMBERED_MAX)
            machine->remembered[machine->depth++] = *machine->row;
        else
            cursor_fail(in);
        break;
    case DW_CFA_restore_state:
        if (machine->depth)
            *machine->row = machine->remembered[--machine->depth];
        else
            cursor_fail(in);
        break;
    case DW_CFA_def_cfa_expression:
        machine->row->cfa = read_expression(machine, RECOVER_EXPRESSION);
        break;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
        set_cfa(machine, opcode);
        break;
    default:
        set_register(machine, opcode, read_slot(machine));
    }
}

static bool run(struct cfi_machine *machine, struct cursor program)
{
    machine->in = program;
    while (machine->in.left && !machine->arrived) {
        unsigned opcode = cursor_u8(&machine->in), operand = opcode & 0x3f;
        if (opcode < DW_CFA_advance_loc)
            run_extended(machine, opcode);
        else if (opcode < DW_CFA_offset)
            advance(machine, operand);
        else
            set_register(machine,
                         opcode < DW_CFA_restore ? DW_CFA_offset_extended : DW_CFA_restore_extended,
                         slot_of(machine, operand));
    }
    return !machine->in.failed;
}

bool cfi_run(const struct cfi *cfi, const struct cfi_entry *entry, uint64_t address,
             struct cfi_row *row)
{
    struct cfi_row remembered[REMEMBERED_MAX];
    struct cfi_machine machine = {cfi, entry, .distance = address - entry->start, .row = row,
                                  .remembered = remembered};
    *row = (struct cfi_row){.flags = entry->is_signal ? RULE_SIGNAL : 0,
                            .return_slot = slot_of(&machine, entry->return_register),
                            .bytes = cfi->frames.at};
    if (row->return_slot == NO_SLOT || entry->common.left + entry->own.left > PROGRAM_MAX ||
        !run(&machine, entry->common))
        return false;
    machine.initial = *row;
    if (!run(&machine, entry->own) || row->cfa.how == RECOVER_SAME)
        return false;
    if (row->slots[row->return_slot].how == RECOVER_UNDEFINED)
        row->flags |= RULE_OUTERMOST;
    return true;
}
