#include "libsample/stream/commands.h"

#include "libsample/base/clock.h"
#include "libsample/base/text.h"
#include "libsample/proc/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>

#define RETRY_PERIOD (250 * NS_PER_MS)

void commands_read(struct commands *commands, const uint32_t *pids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        vec_push(&commands->wanted, (struct command_request){pids[i], clock_now() + RETRY_PERIOD});
    size_t kept = 0;
    vec_each (wanted, &commands->wanted) {
        uint64_t began = clock_now();
        char *line = proc_command_line((pid_t)wanted->pid);
        if (line)
            vec_push(&commands->readings,
                     (struct command_read){wanted->pid, began, clock_now(), line});
        else if (errno == EAGAIN && began < wanted->until)
            commands->wanted.at[kept++] = *wanted;
    }
    commands->wanted.len = kept;
}

void commands_deliver(struct commands *commands, struct tasks *tasks, uint64_t now)
{
    while (commands_are_due(commands, now)) {
        struct command_read *reading = &commands->readings.at[commands->next++];
        struct process *process = tasks_find_process(tasks, reading->pid);
        bool was_running = process && process->began <= reading->began &&
                           (!process->over || process->ended >= reading->began);
        if (was_running && !process->command)
            process->command = reading->line;
        else
            free(reading->line);
    }
    if (commands->next > commands->readings.len / 2) {
        commands->readings.len -= commands->next;
        memmove(commands->readings.at, commands->readings.at + commands->next,
                commands->readings.len * sizeof(struct command_read));
        commands->next = 0;
    }
}

void commands_free(struct commands *commands)
{
    for (size_t i = commands->next; i < commands->readings.len; i++)
        free(commands->readings.at[i].line);
    vec_free(&commands->readings);
    vec_free(&commands->wanted);
}
