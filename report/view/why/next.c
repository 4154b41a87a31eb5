/* The one command that shows more of a finding. */
#include "report/view/why/private.h"

#include "report/view/command.h"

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
        command_add_focus(&line, profile->functions.at[finding->function].name, has_stacks);
    else if (diagnosis->asked->focus)
        command_add(&line, "--focus=%s", diagnosis->asked->focus);
    bool by_thread = finding->thread != NO_ID,
         by_process = finding->view == WHY_CALLEES && finding->process != NO_ID && !by_function;
    if (by_thread)
        command_add(&line, "tid:%u", profile->threads.at[finding->thread].tid);
    else if (by_process && !profile->processes.at[finding->process].pid) /* Folded text has none. */
        command_add(&line, "comm:%s", profile->processes.at[finding->process].name);
    else if (by_process)
        command_add(&line, "tgid:%u", profile->processes.at[finding->process].pid);
    if (finding->event == profile->elapsed && finding->view != WHY_PROCESSES)
        text_add_word(&line, "event:elapsed");
    command_add_operands(&line, diagnosis->asked, &profile->options->symbols,
                         finding->time.to != UINT64_MAX ? finding->time : diagnosis->asked->time,
                         (diagnosis->has_path ? 1 << SPEC_EVENT : 0) |
                             (by_thread || by_process ? 1 << SPEC_TGID | 1 << SPEC_TID : 0));
    return intern_keep(&diagnosis->why->strings, buffer_text(&line));
}
