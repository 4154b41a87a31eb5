/* --why: the diagnosis, with a row for each finding. */
#include "report/view/why/why.h"

#include "report/view/tables/columns.h"

#include <math.h>

static const char *kept(struct table *table, const char *text)
{
    return intern_keep(&table->strings, text);
}

static void put_facts(struct table *table, const struct why *why)
{
    table_add_row(table, ROW_FACTS, NULL);
    *table_put(table, "elapsed_ns", NULL, COLUMN_DURATION) = number_if(why->elapsed, why->elapsed);
    *table_put(table, "cpu_ns", NULL, COLUMN_DURATION) = number_if(why->cpu, why->cpu);
    table_put(table, "verdict", NULL, COLUMN_TEXT)->text = kept(table, why->verdict);
    table_put(table, "unseen", NULL, COLUMN_PARTS);
    vec_each (sentence, &why->unseen)
        table_put(table, "unseen", NULL, COLUMN_TEXT, .event = 1)->text = kept(table, *sentence);
}

static void put_words(struct table *table, const char *title, const char *evidence,
                      const char *next)
{
    table_put(table, "text", NULL, COLUMN_TEXT)->text =
        table_printf(table, "%s%s%s", title, *evidence ? ": " : "", evidence);
    table_put(table, NULL, "finding", COLUMN_TEXT)->text = kept(table, title);
    table_put(table, NULL, "evidence", COLUMN_TEXT)->text = kept(table, evidence);
    table_put(table, "next", "more", COLUMN_PATH)->text = kept(table, next);
}

static void put_finding(struct table *table, const struct why *why, const struct finding *finding)
{
    bool takes_time = strcmp(finding->kind, "memory") != 0;
    table_add_row(table, ROW_MAIN, NULL)->function = finding->function;
    table_put(table, "kind", NULL, COLUMN_TEXT)->text = finding->kind;
    table_put(table, "cause", NULL, COLUMN_TEXT)->text = finding->cause;
    *table_put(table, "symbol", NULL, COLUMN_NAME) =
        (struct table_cell){.number = finding->function, finding->function == NO_ID ? "" : NULL};
    table_put(table, "file", NULL, COLUMN_PATH)->text = kept(table, finding->file);
    table_put(table, "line", NULL, COLUMN_COUNT)->number = finding->line;
    if (why->has_times || table->audience != FOR_PEOPLE)
        *table_put(table, "at_most_ns", "at most", COLUMN_DURATION) =
            number_if(why->has_times && takes_time, finding->at_most);
    *table_put(table, "percent", "share", COLUMN_PERCENT) =
        takes_time ? (struct table_cell){.real = finding->percent,
                                         table_printf(table, "%.0f%%", round(finding->percent))}
                   : number_if(false, 0);
    put_words(table, finding->title, finding->evidence, finding->next);
}

static void put_memory(struct table *table, const struct memory_finding *finding)
{
    table_add_row(table, ROW_MAIN, NULL)->function = finding->function;
    table_put(table, "cause", NULL, COLUMN_TEXT)->text = finding->cause;
    table_put(table, "event", NULL, COLUMN_TEXT)->text = memory_event_name(finding->event);
    *table_put(table, "symbol", NULL, COLUMN_NAME) =
        (struct table_cell){.number = finding->function, finding->function == NO_ID ? "" : NULL};
    table_put(table, "file", NULL, COLUMN_PATH)->text = kept(table, finding->file);
    table_put(table, "line", NULL, COLUMN_COUNT)->number = finding->line;
    table_put(table, "bytes", NULL, COLUMN_COUNT)->number = finding->bytes;
    table_put(table, "bytes_per_second", NULL, COLUMN_COUNT)->number = finding->per_second;
    put_words(table, finding->title, finding->evidence, finding->next);
}

void view_why(struct table *table)
{
    AUTO(why_free) struct why why;
    why_build(&why, table->selection, &table->selection->query);
    why_add_warnings(&why, table->selection);
    table->is_screen = true;
    table->preface = kept(table, why.summary);
    if (table->audience == FOR_JSON)
        put_facts(table, &why);
    if (table->audience == FOR_PEOPLE)
        table_add_row(table, ROW_HEADING, NULL)->text = kept(table, why.verdict);
    /* On one screen, the findings of memory take the places of the smallest others. */
    size_t most = MOST_FINDINGS - (table->audience == FOR_PEOPLE ? why.memory.len : 0), shown = 0;
    vec_each (finding, &why.findings)
        if (shown < (table->top ?: most) && finding->percent >= table->view->threshold) {
            put_finding(table, &why, finding);
            shown++;
        }
    for (size_t i = 0; i < why.memory.len && table->audience == FOR_CSV; i++, shown++) {
        const struct memory_finding *of = &why.memory.at[i];
        put_finding(table, &why,
                    &(struct finding){"memory", of->cause, .title = of->title,
                                      .evidence = of->evidence, .function = of->function,
                                      .file = of->file, .line = of->line, .next = of->next});
    }
    if (!shown && table->audience == FOR_CSV) {
        put_finding(table, &why, &(struct finding){"", "", 0, 0, "", "", NO_ID, "", .next = ""});
        table->is_blank = true;
    }
    if (why.memory.len || (why.on_memory && table->audience == FOR_JSON))
        table_add_sequel(table, "memory");
    vec_each (finding, &why.memory)
        put_memory(table->sequel, finding);
    if (why.on_memory)
        vec_push(&table->notes, kept(table, why.on_memory));
    if (!why.findings.len && table->selection->cells.len)
        vec_push(&table->notes, "No one cause stands out: none is sure to take 5% and 10 ms.");
    AUTO(buffer_free) struct buffer unseen = {0};
    vec_each (sentence, &why.unseen)
        buffer_printf(&unseen, " %s", *sentence);
    vec_push(&table->notes,
             table_printf(table, "Not seen:%s",
                          unseen.len ? buffer_text(&unseen) : " nothing that is known to matter."));
}
