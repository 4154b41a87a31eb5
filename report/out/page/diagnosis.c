/* The diagnosis, for web/why.js. */
#include "report/out/page/payload.h"

#include "report/view/why/why.h"

#include <jansson.h>

/* The rows of the finding's thread, or of its process's threads if no function says more. */
static json_t *threads_json(const struct selection *selection, const struct finding *finding)
{
    json_t *rows = json_array();
    bool by_process = finding->function == NO_ID || finding->view == WHY_PROCESSES;
    for (uint32_t id = 0; id < selection->threads.len; id++)
        if (finding->thread == NO_ID
                ? by_process && selection->threads.at[id].process == finding->process
                : id == finding->thread)
            json_array_append_new(rows, json_integer(id));
    return rows;
}

static json_t *finding_json(const struct payload *payload, const struct why *why,
                            const struct finding *finding)
{
    static const char *const views[] = {
        [WHY_SOURCE] = "source", [WHY_CALLEES] = "callees", [WHY_OWN_LINES] = "own",
        [WHY_TREE] = "tree",     [WHY_WAITS] = "waits",     [WHY_PROCESSES] = "processes"};
    const struct selection *selection = payload->report->selection;
    struct time_range time = finding->time, all = selection->query.time;
    bool has_time = time.from > all.from || time.to < all.to;
    return json_pack("{so so so sf so* ss sI sI so so*}", "title", page_text(finding->title),
                     "evidence", page_text(finding->evidence), "next", page_text(finding->next),
                     "percent", finding->percent, "atMost",
                     why->has_times ? json_real((double)finding->at_most) : NULL, "view",
                     views[finding->view], "event", (json_int_t)finding->event, "symbol",
                     (json_int_t)payload_waiter(payload, finding->function), "threads",
                     threads_json(selection, finding), "range",
                     has_time ? json_pack("[ff]", (double)time.from, (double)time.to) : NULL);
}

static json_t *memory_json(const struct payload *payload, const struct memory_finding *finding)
{
    return json_pack("{so so so sf ss sI sI s[]}", "title", page_text(finding->title), "evidence",
                     page_text(finding->evidence), "next", page_text(finding->next), "bytes",
                     (double)finding->bytes, "view", "source", "event",
                     (json_int_t)payload->report->selection->profile->memory.events[finding->event],
                     "symbol", (json_int_t)payload_waiter(payload, finding->function), "threads");
}

json_t *payload_diagnosis(const struct payload *payload)
{
    const struct selection *selection = payload->report->selection;
    AUTO(why_free) struct why why;
    /* The page has a list of its own for the warnings. */
    why_build(&why, selection, &selection->query);
    bool of_time = !selection_main(selection)->is_memory;
    if (!of_time && !why.memory.len)
        return NULL;
    json_t *findings = json_array(), *unseen = json_array();
    vec_each (finding, &why.findings)
        json_array_append_new(findings, finding_json(payload, &why, finding));
    vec_each (finding, &why.memory)
        json_array_append_new(findings, memory_json(payload, finding));
    if (!of_time)
        return json_pack("{ss so so}", "verdict", "What stands out in memory:", "findings",
                         findings, "unseen", unseen);
    vec_each (sentence, &why.unseen)
        json_array_append_new(unseen, page_text(*sentence));
    return json_pack("{so so so}", "verdict", page_text(why.verdict), "findings", findings,
                     "unseen", unseen);
}
