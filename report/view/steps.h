/* What people call a step of a build or a script, as read from its command line. */
#pragma once

#include "report/query/selection.h"

/* All zeros is empty. Its strings are its own, and untrusted. */
struct step_title {
    char *program; /* without its folder; of an interpreter, with the script: "python3 gen.py" */
    char *name;    /* short: "cc1 parser.c", "ld -o app", "gzip -9" */
    char *source;  /* the first file that it compiles, or NULL */
    uint32_t sources;
    bool is_tool;    /* it is a compiler, an assembler or a linker, or a wrapper for those */
    bool is_wrapper; /* it is a shell, or another program that mainly starts others */
};

/* `parent` is the step that started it, or NULL. It names the source of an assembler, and of a
 * compiler whose command line was missed. */
void step_read(struct step_title *step, const struct profile_process *process,
               const struct step_title *parent);
/* Names a step after the source file of another that works for it. */
void step_adopt_source(struct step_title *step, const struct step_title *child);
/* Names a fork of a shell, whose command line is only its parent's. */
void step_name_subshell(struct step_title *step);
/* Whether all that the program does is to start another, as env does. */
bool step_is_launcher(const char *program);
void step_free(struct step_title *step);

/* A process's command line; or if it compiles a file, the short name, as the line is too long to
 * read. The caller frees it. */
char *step_label(const struct profile_process *process) NEVER_NULL;

/* These two are for a few processes, as each call searches for the parent. They need KEEP_PROCESS,
 * and the caller frees the result. */
char *step_name(const struct selection *selection, uint32_t process) NEVER_NULL;
/* NULL unless the process is a compile step. */
char *step_source(const struct selection *selection, uint32_t process);
