#include "record/count/mailbox.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
    NEARLY_FULL_BYTES = 256
};

bool mailbox_open(struct mailbox *mailbox, int fd, size_t pages)
{
    for (; pages; pages /= 2) {
        size_t size = (1 + pages) * (size_t)getpagesize();
        void *map = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (map != MAP_FAILED) {
            *mailbox = (struct mailbox){map, size};
            return true;
        }
    }
    return false;
}

bool mailbox_collect(struct mailbox *mailbox, struct buffer *records)
{
    records->len = 0;
    struct perf_event_mmap_page *control = mailbox->map;
    if (!control)
        return false;
    const char *data = (char *)mailbox->map + getpagesize();
    size_t size = mailbox->size - (size_t)getpagesize();
    uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t tail = control->data_tail; tail < head;) {
        size_t piece = MIN(head - tail, size - tail % size);
        buffer_add(records, data + tail % size, piece);
        tail += piece;
    }
    __atomic_store_n(&control->data_tail, head, __ATOMIC_RELEASE);
    return records->len + NEARLY_FULL_BYTES > size;
}

bool mailbox_next(struct cursor *records, uint32_t *type, struct cursor *body)
{
    struct perf_event_header header;
    cursor_copy(records, &header, sizeof header);
    *type = header.type;
    *body = cursor_slice(records, (uint64_t)header.size - sizeof header);
    return !records->failed;
}

void mailbox_close(struct mailbox *mailbox)
{
    if (mailbox->map)
        munmap(mailbox->map, mailbox->size);
    mailbox->map = NULL;
}
