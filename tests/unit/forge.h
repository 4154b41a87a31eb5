/* Recordings made to order, for what no workload here can give: other hosts, hybrid CPUs, losses,
 * exact counts. */
#pragma once

#include "libsample/base/intern.h"
#include "libsample/format/record.h"

struct json_t;

/* One run of one thread in /nowhere/app. Start from zeros, and set what differs. */
struct forge {
    const char *image; /* another path */
    uint8_t build;     /* another build, whose functions lie elsewhere */
    const char *task;  /* another name for the process and its thread */
    uint64_t started;  /* in ns since 1970 */
    const char *meta[3][2];
    const char *label[2];
    struct record_event events[3]; /* by default, cpu-clock with stacks */
    struct record_sample sample;   /* its cpu, event, time and weight go into the next samples */

    struct sink *sink;
    struct writer *writer;
    int fd;
    uint32_t interpreter; /* the row of its image */
    struct interner names, paths;
    struct map stacks;
};

/* Starts the run, in a sink or in a new file. */
void forge_begin(struct forge *forge, struct sink *sink);
void forge_create(struct forge *forge, const char *path);
/* `stack` is "outermost;...;leaf"; a name that starts with "k:" is the kernel's. PATH!NAME is
 * in another image: a binary, a script such as /app.py, or generated code such as [jit:java]. */
uint32_t forge_stack(struct forge *forge, const char *stack);
void forge_samples(struct forge *forge, const char *stack, unsigned count);
/* Ends the run as a command that exited with this status. */
void forge_end(struct forge *forge, uint32_t status);

/* cmocka set-up and teardown: an empty current folder. */
int forge_enter_folder(void **state);
int forge_leave_folder(void **state);

/* What oprep prints for these blank-separated arguments; then its warnings or error. */
char *forge_report(const char *arguments);
/* The same with --format=json, parsed. */
struct json_t *forge_json(const char *arguments);
/* Fails unless what oprep prints holds that text, or, if not `wanted`, lacks it. */
void forge_expect(const char *arguments, const char *text, bool wanted);

/* Fails unless what oprep prints before its warnings is exactly that text. */
void assert_prints(const char *arguments, const char *text);

#define assert_says(arguments, text) forge_expect(arguments, text, true)
#define assert_omits(arguments, text) forge_expect(arguments, text, false)
#define FOLDER_TEST(name)                                                                          \
    cmocka_unit_test_setup_teardown(name, forge_enter_folder, forge_leave_folder)
