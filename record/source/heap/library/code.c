/* Without perf events, oprec reads a process's mappings only now and then, and a short process may
 * be gone by then. So they are sent at the start, and whenever the loader has added a library. */
#include "record/source/heap/library/private.h"
#include "record/source/heap/writer.h"

#include <fcntl.h>
#include <link.h>

enum {
    PIECE = 8 * HEAP_CHUNK,
};

static int count_loads(struct dl_phdr_info *object, size_t size, void *loads)
{
    (void)size;
    *(uint64_t *)loads = object->dlpi_adds;
    return 1;
}

/* The kernel ends each read at the end of a line, if it has room for one. */
static bool send_piece(long fd)
{
    struct heap_message message = heap_message(HEAP_CODE);
    char *text = heap_take_chunks(heap_shared, &message, PIECE);
    long length = 0, more = 1;
    while (text && more > 0 && length <= PIECE / 2) {
        more = RAW_CALL(read, fd, (long)(text + length), PIECE - length);
        length += more > 0 ? more : 0;
    }
    heap_trim_chunks(heap_shared, &message, (size_t)length);
    return length && heap_write(heap_shared, &message) && more > 0;
}

void code_send(void)
{
    static _Atomic uint64_t loads_sent;
    uint64_t loads = 0;
    if (!setup.sends_code || !heap_shared || heap_shared->is_closed)
        return;
    dl_iterate_phdr(count_loads, &loads);
    if (atomic_exchange(&loads_sent, loads) == loads)
        return;
    long fd = RAW_CALL(openat, AT_FDCWD, (long)"/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    while (send_piece(fd)) {
    }
    RAW_CALL(close, fd);
}
