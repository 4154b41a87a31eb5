#include "libsample/stream/commands.h"

#include "libsample/base/clock.h"
#include "libsample/base/file.h"
#include "libsample/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>

#define RETRY_PERIOD (250 * NS_PER_MS)

static bool read_words(const char *path, struct buffer *words)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && file_read(fd, words, LIMIT_STRING + 1);
}

/* Once the main thread has exited, only the others show the arguments. */
static void read_words_of_threads(uint32_t pid, struct buffer *words)
{
    AUTO_FREE char *pattern = must_asprintf("/proc/%u/task/*/cmdline", pid);
    glob_t paths = {0};
    glob(pattern, GLOB_NOSORT, NULL, &paths);
    for (size_t i = 0; i < paths.gl_pathc && !words->len; i++)
        read_words(paths.gl_pathv[i], words);
    globfree(&paths);
}

char *command_line_of(uint32_t pid)
{
    AUTO_FREE char *path = must_asprintf("/proc/%u/cmdline", pid);
    AUTO(buffer_free) struct buffer words = {0};
    if (!read_words(path, &words))
        return NULL;
    if (!words.len)
        read_words_of_threads(pid, &words);
    /* Programs that rewrite their title pad it with zeros. */
    if (words.len > 2 && !memcmp(words.at + words.len - 3, "\0\0\0", 3))
        while (words.len && !*vec_last(&words))
            words.len--;
    errno = EAGAIN;
    if (!words.len)
        return NULL;
    struct buffer line = {0};
    const char *end = buffer_text(&words) + words.len;
    for (const char *word = (char *)words.at; word < end; word += strlen(word) + 1)
        text_add_word(&line, word);
    return buffer_text(&line);
}

void commands_read(struct commands *commands, const uint32_t *pids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        vec_push(&commands->wanted, (struct command_request){pids[i], clock_now() + RETRY_PERIOD});
    size_t kept = 0;
    vec_each (wanted, &commands->wanted) {
        uint64_t began = clock_now();
        char *line = command_line_of(wanted->pid);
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
