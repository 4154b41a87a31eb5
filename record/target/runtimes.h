/* Which language runtimes a command is prepared for, as --runtimes says. */
#pragma once

#include "libsample/base/error.h"

struct options;
struct target;

/* The bits of --runtimes. With none of them set, oprec picks by the command. */
enum {
    PREPARE_PYTHON = 1,
    PREPARE_JAVA = 2,
    PREPARE_NODE = 4,
    PREPARE_NOTHING = 8,
};

MUST_CHECK bool runtimes_parse(const char *text, unsigned *runtimes, struct error *error);
/* The path of the program that will run the command: its own, or the one on its #! line. NULL if
 * there is no command or no such file. */
char *runtimes_program(const struct options *options);
/* Whether --runtimes names this runtime, or leaves the choice to us and the command is of it. */
bool runtimes_include(const struct options *options, unsigned runtime);
/* Sets a variable for the held command. Unless `purpose` is NULL, tells the user that it is "to"
 * that end. */
void runtimes_set(struct target *target, const char *name, const char *value, const char *purpose);

/* Has node name its code, if the command is to be prepared for that. Returns NULL, or what removes
 * the files that this makes node write. */
struct node_cleaner *node_prepare(struct target *target);
/* Removes the files that are left, once the recording is over. Takes NULL. */
void node_clean_up(struct node_cleaner *cleaner);
