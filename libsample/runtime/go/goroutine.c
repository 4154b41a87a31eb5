#include "libsample/runtime/go/goroutine.h"

#include "libsample/base/cursor.h"
#include "libsample/unwind/unwind.h"

/* The bits of perf's mask of registers. */
enum {
    REGISTER_IP = 8,
    REGISTER_R14 = 22
};

#define HEAP_REACH (UINT64_C(1) << 36)
#define DATA_REACH (UINT64_C(1) << 28)

static uint64_t register_of(const struct unwind_sample *user, unsigned bit)
{
    size_t before = (size_t)__builtin_popcountll(user->mask & ((UINT64_C(1) << bit) - 1));
    struct cursor value = cursor_over_le((const uint8_t *)user->registers + 8 * before, 8);
    return cursor_u64(&value);
}

/* C and assembly code may use R14 for anything. A descriptor is in Go's heap, but for that of the
 * main thread's scheduler, which is among the program's variables. */
uint64_t goroutine_of_sample(const struct unwind_sample *user, uint64_t last)
{
    const uint64_t needed = 1 << REGISTER_IP | 1 << REGISTER_R14;
    if ((user->mask & needed) != needed)
        return last;
    uint64_t r14 = register_of(user, REGISTER_R14), pc = register_of(user, REGISTER_IP);
    bool is_descriptor = r14 % 8 == 0 && (!last || r14 - last + HEAP_REACH < 2 * HEAP_REACH ||
                                          r14 - pc < DATA_REACH);
    return is_descriptor ? r14 : last;
}
