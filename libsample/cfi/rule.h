/* How to get from a frame's registers to its caller's: one row of a CFI table, made compact. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A rule keeps each register in a slot. That is its DWARF number, unless the number is large. */
enum {
    X86_FP = 6,
    X86_SP = 7,
    X86_PC = 16,
    ARM_FP = 29,
    ARM_LINK = 30,
    ARM_SP = 31,
    PPC_SP = 1,
    PPC_LINK = 32,

    SLOT_PC = 33,     /* no DWARF number maps to it */
    SLOT_RESUME = 34, /* the return column of signal frames, which restore the link register too */
    SLOT_FUNCTION = 35, /* in an interpreter's frame, the word that tells which function it runs */
    SLOTS = 36,
    NO_SLOT = 63, /* a register that we do not follow, so never a known one */
};

enum recovery {
    RECOVER_SAME,
    RECOVER_UNDEFINED,
    RECOVER_SAVED,            /* from memory at the CFA plus `offset` */
    RECOVER_CFA,              /* it is the CFA plus `offset` */
    RECOVER_REGISTER,         /* it is the slot `from` plus `offset` */
    RECOVER_SAVED_EXPRESSION, /* from memory at the expression's value */
    RECOVER_EXPRESSION,
    RECOVER_LEFT, /* for the CFA of a RULE_BAD: the thread is jumping out of its callers */
};

struct step {
    uint8_t how; /* enum recovery */
    uint8_t slot;
    uint8_t from;
    uint8_t size;   /* of an expression */
    int32_t offset; /* for an expression, where it starts in the rule's or row's bytes */
};

enum rule_flag {
    RULE_SIGNAL = 1,    /* the caller was interrupted, and did not call */
    RULE_OUTERMOST = 2, /* there is no caller */
    RULE_BAD = 4,       /* the table is corrupt here */
    RULE_EXACT = 8,     /* it holds for an interrupted instruction, but not for a call */
    RULE_CERTAIN = 16,  /* worked out from instructions that leave no doubt */
    RULE_PLANTED = 32,  /* no call precedes the return address that leads here */
    RULE_CHAINED = 64,  /* if it fails, the chain of frame pointers can be trusted from here on */
    RULE_ONCE =
        128, /* it was chosen by what the stack held, and may not hold for the same code again */
};

/* Expressions follow the steps, and their offsets count from the start of the rule. */
struct unwind_rule {
    struct step cfa; /* RECOVER_REGISTER, RECOVER_EXPRESSION, or undefined at a switch of stacks */
    uint8_t flags;
    uint8_t return_slot;
    uint8_t saved; /* the first steps, which are all RECOVER_SAVED */
    uint8_t count;
    uint32_t
        lost; /* a bit for each of the first 32 slots that is RECOVER_UNDEFINED, and has no step */
    struct step steps[];
};

/* A row while its instructions run, with a step for every slot. */
struct cfi_row {
    struct step cfa, slots[SLOTS];
    uint8_t flags, return_slot;
    bool is_last_byte;    /* of its function */
    const uint8_t *bytes; /* the section that holds the expressions */
};

struct interner;

/* The interner's one copy of the row as a rule. */
const struct unwind_rule *rule_intern(struct interner *rules, const struct cfi_row *row);
/* The slot of a DWARF register number on an ELF machine, or NO_SLOT. */
unsigned rule_slot(uint32_t machine, uint64_t dwarf_number);
