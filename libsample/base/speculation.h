/* Threads that work ahead share tables that fill as they are used. While a thread speculates it may
 * only read them: code that would write asks first, and a refusal voids the thread's result. */
#pragma once

#include <stdbool.h>

extern _Thread_local enum speculation {
    SPECULATION_NONE,
    SPECULATION_SOUND,
    SPECULATION_VOID,
} speculation;

/* After a refusal, any answer will do that is safe to go on with. */
static inline bool may_write_tables(void)
{
    if (speculation)
        speculation = SPECULATION_VOID;
    return !speculation;
}
