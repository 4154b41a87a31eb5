/* How to get from a frame's registers to its caller's: one row of a CFI table, made compact. */
#pragma once

#include "libsample/unwind/abi.h"

enum recovery {
    RECOVER_SAME,
    RECOVER_UNDEFINED,
    RECOVER_SAVED,            /* from memory at the CFA plus `offset` */
    RECOVER_CFA,              /* it is the CFA plus `offset` */
    RECOVER_REGISTER,         /* it is the slot `from` plus `offset` */
    RECOVER_SAVED_EXPRESSION, /* from memory at the expression's value */
    RECOVER_EXPRESSION,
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
    RULE_EXACT = 8,     /* read off one instruction: says nothing about a return address less one */
};

/* Expressions follow the steps, and their offsets count from the start of the rule. */
struct unwind_rule {
    struct step cfa; /* RECOVER_REGISTER or RECOVER_EXPRESSION */
    uint8_t flags;
    uint8_t return_slot;
    uint8_t saved; /* the first steps, which are all RECOVER_SAVED */
    uint8_t count;
    struct step steps[];
};

/* A rule in the making. */
struct row {
    struct step cfa, slots[SLOTS];
    uint8_t flags, return_slot;
    const uint8_t *bytes; /* the section that holds the expressions */
};

struct interner;

/* The interner's one copy of the row as a rule. */
const struct unwind_rule *rule_intern(struct interner *rules, const struct row *row);
