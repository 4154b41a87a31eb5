#include "report/view/groups.h"

#include "libsample/base/buffer.h"
#include "libsample/base/cpulist.h"
#include "libsample/base/intern.h"
#include "report/view/steps.h"

static const char core_prefix[] = "core-type.";

static const char *core_type(const struct profile_run *run, uint32_t cpu)
{
    bool hybrid = false;
    vec_each (pair, &run->meta) {
        if (strncmp(pair->key, core_prefix, strlen(core_prefix)) != 0)
            continue;
        hybrid = true;
        AUTO(cpulist_free) struct cpulist cpus = {0};
        struct error ignored;
        if (cpulist_parse(&cpus, pair->value, &ignored) &&
            cpulist_has(&cpus, (struct cpu){(int)cpu}))
            return pair->key + strlen(core_prefix);
    }
    return hybrid ? "[unknown]" : "cpu";
}

const char *run_host(const struct profile_run *run)
{
    const char *host = pairs_get(&run->meta, "host");
    return *host ? host : "[unknown]";
}

static struct group group_of(const struct selection *selection,
                             const struct profile_context *context, unsigned by)
{
    struct group group = {
        .run = by & BY_RUN ? context->run : NO_ID,
        .process = by & (BY_PROCESS | BY_THREAD) ? context->process : NO_ID,
        .thread = by & BY_THREAD ? context->thread : NO_ID,
        .cpu = by & BY_CPU ? context->cpu : NO_ID,
        .idle = by & (BY_THREAD | BY_IDLE) && context->idle,
    };
    if (by & BY_HOST)
        group.host = run_host(&selection->runs.at[context->run]);
    if (by & BY_CORE)
        group.core = core_type(&selection->runs.at[context->run], context->cpu);
    if (by & BY_PROGRAM)
        group.program = selection->processes.at[context->process].name;
    return group;
}

uint32_t groups_find(struct groups *groups, const struct selection *selection,
                     const struct profile_context *context)
{
    struct group group = group_of(selection, context, groups->by);
    uint32_t key[] = {intern_string(&groups->names, group.host ?: ""),
                      intern_string(&groups->names, group.core ?: ""),
                      intern_string(&groups->names, group.program ?: ""),
                      group.run,
                      group.process,
                      group.thread,
                      group.cpu,
                      group.idle};
    uint32_t id = intern(&groups->keys, key, sizeof key);
    if (id == groups->all.len)
        vec_push(&groups->all, group);
    return id;
}

void groups_build(struct groups *groups, const struct selection *selection, unsigned by)
{
    *groups = (struct groups){by};
    groups->of_context = must_calloc(selection->contexts.len + 1, sizeof *groups->of_context);
    for (size_t i = 0; i < selection->contexts.len; i++)
        groups->of_context[i] = groups_find(groups, selection, &selection->contexts.at[i]);
}

void groups_free(struct groups *groups)
{
    vec_free(&groups->all);
    interner_free(&groups->keys);
    interner_free(&groups->names);
    free(groups->of_context);
    groups->of_context = NULL;
}

static char *label_of(const struct group *group, const struct selection *selection, bool whole)
{
    struct buffer text = {0};
    if (group->host)
        buffer_printf(&text, " %s", group->host);
    if (group->run != NO_ID)
        buffer_printf(&text, " run %u", group->run + 1);
    if (group->core)
        buffer_printf(&text, " %s", group->core);
    if (group->cpu != NO_ID)
        buffer_printf(&text, " CPU %u", group->cpu);
    if (group->process_name)
        buffer_printf(&text, " %s%s%s", group->process_name, group->thread_name ? "/" : "",
                      group->thread_name ?: "");
    if (group->thread != NO_ID) {
        const struct profile_thread *thread = &selection->threads.at[group->thread];
        if (thread->tid)
            buffer_printf(&text, " %u/%u", selection->processes.at[group->process].pid,
                          thread->tid);
        buffer_printf(&text, " %s", thread->name);
    } else if (group->process != NO_ID) {
        const struct profile_process *process = &selection->processes.at[group->process];
        if (process->pid)
            buffer_printf(&text, " %u", process->pid);
        AUTO_FREE char *step = whole ? NULL : step_label(process);
        buffer_printf(&text, " %s", step ?: process->command);
    }
    char *label = must_strdup(text.len ? buffer_text(&text) + 1 : "[unknown]");
    buffer_free(&text);
    return label;
}

char *group_label(const struct group *group, const struct selection *selection)
{
    return label_of(group, selection, false);
}

char *group_whole_label(const struct group *group, const struct selection *selection)
{
    return label_of(group, selection, true);
}
