/* Which language runtimes a command is prepared for, as --runtimes says. */
#pragma once

#include "libsample/base/error.h"
#include "libsample/runtime/ids.h"

struct target;
struct target_options;

/* Sets a bit for each enum runtime_id that the text names. With no bit at all, oprec picks by the
 * command. "none" sets that of RUNTIME_UNKNOWN. */
MUST_CHECK bool runtimes_parse(const char *text, unsigned *chosen, struct error *error);
/* Whether the command, or the program on its #! line, is of this runtime. */
bool runtimes_command_is(const struct target_options *options, enum runtime_id runtime);
/* Whether --runtimes names this runtime, or leaves the choice to us and the command is of it. */
bool runtimes_include(const struct target_options *options, enum runtime_id runtime);
/* A bit for each runtime that oprec may read, should it come across it. */
unsigned runtimes_allowed(const struct target_options *options);
/* Has the runtimes that need to be told name their code, before the command is let go. */
void runtimes_prepare(struct target *target);
/* Sets a variable for the held command. Unless `purpose` is NULL, tells the user that it is "to"
 * that end. */
void runtimes_set(struct target *target, const char *name, const char *value, const char *purpose);

/* Has node name its code, if the command is to be prepared for that. Returns NULL, or what removes
 * the files that this makes node write. */
struct node_cleaner *node_prepare(struct target *target);
/* Removes the files that are left, once the recording is over. Takes NULL. */
void node_clean_up(struct node_cleaner *cleaner);
