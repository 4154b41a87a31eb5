/* The one command that shows more of a finding. */
#include "report/view/why/private.h"

#include <inttypes.h>

#define add_word(line, ...)                                                                        \
    ({                                                                                             \
        AUTO_FREE char *word = must_asprintf(__VA_ARGS__);                                         \
        text_add_word(line, word);                                                                 \
    })

/* Without stacks --focus warns, and a list picks the same unless the name means something in one.
 */
static void add_focus(struct buffer *line, const char *whole, bool has_stacks)
{
    AUTO_FREE char *name = strchr(whole, '(') ? name_fit(whole, 0) : must_strdup(whole);
    if (!has_stacks && !strpbrk(name, ",*?[\\")) {
        add_word(line, "--include-symbols=%s", name);
        return;
    }
    AUTO(buffer_free) struct buffer pattern = {0};
    for (const char *c = name; *c; c++)
        buffer_printf(&pattern, "%s%c", strchr("\\^$.[]|()*+?{}", *c) ? "\\" : "", *c);
    text_add_word(line, "--focus");
    add_word(line, "^%s$", buffer_text(&pattern));
}

/* The recordings and filters of the diagnosis itself, unless the finding narrows them. */
static void add_operands(struct buffer *line, const struct diagnosis *diagnosis,
                         const struct finding *finding, bool has_task)
{
    const struct query *query = diagnosis->asked;
    const struct operands *operands = query->operands;
    struct time_range time = finding->time.to != UINT64_MAX ? finding->time : query->time;
    if (time.to != UINT64_MAX)
        add_word(line, "--time=%" PRIu64 "ms-%" PRIu64 "ms", time.from / NS_PER_MS,
                 time.to / NS_PER_MS + (time.to % NS_PER_MS > 0));
    else if (time.from)
        add_word(line, "--time=%" PRIu64 "ms-", time.from / NS_PER_MS);
    if (query->slowest > 0)
        add_word(line, "--slowest=%g", query->slowest);
    if (query->ignore)
        add_word(line, "--ignore=%s", query->ignore);
    if (query->hide)
        add_word(line, "--hide=%s", query->hide);
    const struct symbols_config *symbols = &diagnosis->profile->options->symbols;
    for (size_t i = 0; symbols->own && i < symbols->own->len; i++)
        add_word(line, "--own=%s", symbols->own->at[i]);
    for (size_t i = 0; symbols->image_paths && i < symbols->image_paths->len; i++)
        add_word(line, "--image-path=%s", symbols->image_paths->at[i]);
    if (symbols->root)
        add_word(line, "--root=%s", symbols->root);
    for (int kind = 0; kind < SPEC_KINDS; kind++)
        if (kind == SPEC_EVENT ? !diagnosis->has_path
                               : !has_task || (kind != SPEC_TGID && kind != SPEC_TID))
            vec_each (value, &operands->specs[kind])
                add_word(line, "%s:%s", spec_name(kind), *value);
    vec_each (input, &operands->inputs)
        if (operands->inputs.len > 1 || strcmp(*input, "oprec.data") != 0)
            add_word(line, "%s%s", **input == '-' && (*input)[1] ? "./" : "", *input);
}

const char *next_command(struct diagnosis *diagnosis, const struct finding *finding)
{
    static const char *const views[] = {
        [WHY_SOURCE] = "--source",
        [WHY_CALLEES] = "--symbols --top=15",
        [WHY_OWN_LINES] = "--lines --mine --top=15",
        [WHY_TREE] = "--tree --top=25",
        [WHY_WAITS] = "--waits --top=10",
        [WHY_PROCESSES] = "--processes --top=25",
    };
    const struct profile *profile = diagnosis->profile;
    AUTO(buffer_free) struct buffer line = {0};
    bool has_stacks = selection_has_stacks(&diagnosis->path);
    buffer_printf(&line, "oprep %s%s", views[finding->view],
                  has_stacks && finding->view == WHY_SOURCE ? " --mine" : "");
    /* Among the waits of all threads, those of idle ones would hide a lock's. */
    bool by_function =
        finding->function != NO_ID &&
        (finding->view == WHY_SOURCE || (finding->view == WHY_CALLEES && has_stacks) ||
         strcmp(finding->cause, wait_kind_name(WAIT_LOCK)) == 0);
    if (by_function && profile->functions.at[finding->function].inlined)
        text_add_word(&line, "--inline");
    if (by_function)
        add_focus(&line, profile->functions.at[finding->function].name, has_stacks);
    else if (diagnosis->asked->focus)
        add_word(&line, "--focus=%s", diagnosis->asked->focus);
    bool by_thread = finding->thread != NO_ID,
         by_process = finding->view == WHY_CALLEES && finding->process != NO_ID && !by_function;
    if (by_thread)
        add_word(&line, "tid:%u", profile->threads.at[finding->thread].tid);
    else if (by_process && !profile->processes.at[finding->process].pid) /* Folded text has none. */
        add_word(&line, "comm:%s", profile->processes.at[finding->process].name);
    else if (by_process)
        add_word(&line, "tgid:%u", profile->processes.at[finding->process].pid);
    if (finding->event == profile->elapsed && finding->view != WHY_PROCESSES)
        text_add_word(&line, "event:elapsed");
    add_operands(&line, diagnosis, finding, by_thread || by_process);
    return intern_keep(&diagnosis->why->strings, buffer_text(&line));
}
