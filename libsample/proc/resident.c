#include "libsample/proc/resident.h"

#include "libsample/base/file.h"
#include "libsample/base/parse.h"

enum {
    FLAGS_AFTER_NAME = 7, /* the place of the task's flags in "stat" */
    FORKED_WITHOUT_EXEC = 0x40,
};

#define MAPPED_ONCE (UINT64_C(1) << 56)
#define FILE_OR_SHARED (UINT64_C(1) << 61)
#define PRESENT (UINT64_C(1) << 63)

static char *text_of(struct task_id task, const char *name)
{
    AUTO_CLOSE int fd = proc_open(task, name);
    struct buffer text = {0};
    if (fd >= 0 && file_read(fd, &text, SIZE_MAX))
        return buffer_text(&text);
    buffer_free(&text);
    return NULL;
}

bool proc_anonymous_rss(struct task_id task, uint64_t *bytes)
{
    AUTO_FREE char *text = text_of(task, "statm");
    char *next = text;
    if (!text || !strtoull(next, &next, 10))
        return false;
    uint64_t resident = strtoull(next, &next, 10), of_files = strtoull(next, &next, 10);
    *bytes = (resident - MIN(resident, of_files)) * (uint64_t)getpagesize();
    return true;
}

struct proc_share proc_anonymous_share(struct task_id task)
{
    AUTO_FREE char *text = text_of(task, "smaps_rollup");
    /* Before Linux 5.3 the share is not split by kind. */
    uint64_t share = parse_field(text, "\nPss_Anon:", 10) ?: parse_field(text, "\nPss:", 10);
    uint64_t whole = parse_field(text, "\nAnonymous:", 10);
    return (struct proc_share){whole << 10, MIN(share, whole) << 10};
}

bool proc_is_fork(struct task_id task)
{
    AUTO_FREE char *text = text_of(task, "stat");
    const char *at = text ? strrchr(text, ')') : NULL;
    for (int i = 0; at && i < FLAGS_AFTER_NAME; i++)
        at = strchr(at + 1, ' ');
    return !at || strtoull(at, NULL, 10) & FORKED_WITHOUT_EXEC;
}

enum page_state proc_page_state(int pagemap, uint64_t address)
{
    uint64_t entry;
    off_t offset = (off_t)(address / (uint64_t)getpagesize() * sizeof entry);
    if (pagemap < 0 || pread(pagemap, &entry, sizeof entry, offset) != sizeof entry)
        return PAGE_UNKNOWN;
    if (!(entry & PRESENT) || entry & FILE_OR_SHARED)
        return PAGE_ELSEWHERE;
    return entry & MAPPED_ONCE ? PAGE_OWN : PAGE_COMMON;
}
