/* The syntax of event lists, in the spellings of operf, libpfm4 and perf. Knows no machine. */
#pragma once

#include "events/spec/modifiers.h"
#include "libsample/base/vec.h"

enum {
    EVENT_SPECS_MAX = 512,
    EVENT_SPEC_LENGTH_MAX = 1024,
};

/* [prefix::]name[:word...][/term,.../][modifiers] */
struct event_spec {
    char *text;   /* as written */
    char *prefix; /* a libpfm4 PMU, or NULL */
    char *name;   /* an event, a PMU or a tracepoint's subsystem; without _GRPn */
    /* Masks, modifiers or a tracepoint's name. Only the event can tell which: to one, :i inverts
     * and :D is a mask, while to another both are perf's modifiers. */
    string_vec words;
    string_vec terms; /* those between slashes that are not the rate or the label */
    char *label;      /* from name=, or NULL */
    bool has_slashes;
    bool has_unit_mask; /* a numeric one */
    uint64_t unit_mask;
    struct event_modifiers modifiers;
    size_t leader; /* the row of its group's first event; its own row if it is in no group */
};

struct event_specs {
    struct event_spec *at;
    size_t len, cap;
};

/* Appends the events of one comma-separated list. With `counting`, ocount's
 * name:unitmask:kernel:user is understood too. Errors quote the item at fault. */
MUST_CHECK bool event_specs_parse(struct event_specs *specs, const char *list, bool counting,
                                  struct error *error);
void event_specs_free(struct event_specs *specs);
