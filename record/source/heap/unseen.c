#include "record/source/heap/unseen.h"

#include "libsample/base/text.h"

enum {
    NAMES_SHOWN = 3,
};

static const char *const reasons[OBSTACLES] = {
    [OBSTACLE_OWN_MALLOC] = "it has a malloc of its own, of which only large mappings show",
    [OBSTACLE_UNREADABLE] = "its file may not be read",
    [OBSTACLE_FOREIGN] = "it is for a 32-bit or other machine",
    [OBSTACLE_STATIC] = "it is linked statically",
    [OBSTACLE_OTHER_LIBC] = "its C library is not glibc",
    [OBSTACLE_PRIVILEGED] = "it is set-uid or set-gid",
    [OBSTACLE_SANITIZER] = "it runs with a sanitizer",
    [OBSTACLE_CRAMPED] = "ulimit -v leaves it less than 512 MB",
    [OBSTACLE_OUT_OF_REACH] = "it has other rights than oprec, or sees another /proc",
    [OBSTACLE_NAMESPACE] = "it runs in another PID namespace",
    [OBSTACLE_RECORDED] = "another oprec records it",
};

const char *unseen_reason(enum heap_obstacle obstacle)
{
    return reasons[obstacle];
}

void unseen_add(struct unseen_programs *unseen, uint64_t obstacle, struct bytes path)
{
    if (obstacle >= OBSTACLES || !reasons[obstacle] ||
        unseen->names[obstacle].items.len > NAMES_SHOWN)
        return;
    AUTO_FREE char *copy = must_memdup(path.at, path.len);
    AUTO_FREE char *name = text_printable(basename(copy));
    intern_string(&unseen->names[obstacle], name);
}

void unseen_tell(struct unseen_programs *unseen, struct queue *queue)
{
    for (enum heap_obstacle obstacle = 0; obstacle < OBSTACLES; obstacle++) {
        struct interner *names = &unseen->names[obstacle];
        AUTO(buffer_free) struct buffer list = {0};
        for (uint32_t i = 0; i < names->items.len && i < NAMES_SHOWN; i++)
            buffer_printf(&list, "%s'%.40s'", i ? ", " : "", interned(names, i));
        if (names->items.len)
            queue_warn(queue, must_asprintf(
                                  "the heap of %s%s%s%s was not seen, as %s",
                                  names->items.len > 1 ? "each of " : "", buffer_text(&list),
                                  names->items.len > NAMES_SHOWN ? " and others" : "",
                                  obstacle == OBSTACLE_OWN_MALLOC || obstacle == OBSTACLE_RECORDED
                                      ? ""
                                      : " (and of anything that it started)",
                                  reasons[obstacle]));
        interner_free(names);
        *names = (struct interner){0};
    }
}
