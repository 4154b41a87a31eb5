/* The stages of pipelines and pools, as the table that follows --processes. */
#include "report/view/tables/stages.h"

#include "libsample/base/text.h"
#include "report/view/steps.h"

enum {
    MOST_SHOWN = 3 /* pipelines, for people */
};

void put_stage_shares(struct table *table, const struct stage *stage, bool titled)
{
    static const struct stage none;
    const struct stage *is = stage ?: &none;
    const struct {
        const char *key, *title;
        uint64_t time;
    } shares[] = {
        {"running_percent", "running %", is->running},
        {"no_cpu_percent", "no CPU %", is->ready},
        {"starved_percent", "starved %", is->starved},
        {"backed_up_percent", "backed up %", is->backed_up},
        {"other_percent", "other %",
         is->lifetime - is->running - is->ready - is->starved - is->backed_up},
    };
    for (size_t i = 0; i < COUNT_OF(shares); i++)
        *table_put(table, shares[i].key, titled ? shares[i].title : NULL, COLUMN_PERCENT) =
            real_if(stage, percent_of(shares[i].time, is->lifetime));
    *table_put(table, "bottleneck", NULL, COLUMN_BOOL) = number_if(stage, is->is_bottleneck);
}

static void put_stage(struct table *table, const struct stage *stage, bool is_first)
{
    static const char *const kinds[] = {
        [STAGE_COMMAND] = "pipeline", [STAGE_PROCESSES] = "processes", [STAGE_THREADS] = "threads"};
    const struct profile_process *process = &table->selection->processes.at[stage->process];
    if (is_first && table->audience == FOR_PEOPLE) {
        AUTO_FREE char *name = step_name(table->selection, stage->process);
        table_add_row(table, ROW_HEADING, NULL)->text = table_printf(
            table, "%s%s, for %s",
            stage->kind == STAGE_COMMAND     ? "a pipeline"
            : stage->kind == STAGE_PROCESSES ? "a pool of processes"
                                             : "the threads of ",
            stage->kind == STAGE_THREADS ? name : "", text_duration(stage->elapsed).text);
    }
    table_add_row(table, ROW_MAIN, NULL);
    table_put(table, "pipeline", NULL, COLUMN_COUNT)->number = stage->pipeline + 1;
    table_put(table, "kind", NULL, COLUMN_TEXT)->text = kinds[stage->kind];
    table_put(table, "run", NULL, COLUMN_COUNT)->number = process->run + 1;
    table_put(table, "pid", NULL, COLUMN_COUNT)->number = process->pid;
    *table_put(table, "name", "stage", COLUMN_COMMAND) =
        (struct table_cell){.text = table_printf(table, "%s", stage->name),
                            .after = stage->is_bottleneck ? "  <- bottleneck" : NULL,
                            .tone = stage->is_bottleneck ? TONE_STRONG : TONE_PLAIN};
    table_put(table, "workers", NULL, COLUMN_COUNT)->number = stage->workers;
    table_put(table, "elapsed_ns", NULL, COLUMN_DURATION)->number = stage->lifetime;
    put_stage_shares(table, stage, true);
}

void put_stages(struct table *processes, const stage_vec *stages)
{
    if (processes->audience == FOR_CSV || (processes->audience == FOR_PEOPLE && !stages->len))
        return;
    struct table *table = table_add_sequel(processes, "stages");
    table->preface = "Waits: starved for input or work; backed up on output; other, such as sleep";
    vec_each (stage, stages)
        if (stage->pipeline < MOST_SHOWN || table->audience != FOR_PEOPLE)
            put_stage(table, stage, stage == stages->at || stage[-1].pipeline != stage->pipeline);
    if (stages->len && vec_last(stages)->pipeline >= MOST_SHOWN)
        vec_push(&table->notes, table_printf(table, "%u more; --format=json has them",
                                             vec_last(stages)->pipeline + 1 - MOST_SHOWN));
}
