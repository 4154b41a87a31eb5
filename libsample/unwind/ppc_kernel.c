#include "libsample/unwind/ppc_kernel.h"

enum {
    PROLOGUE_MAX = 128, /* bytes in which a function makes its frame and saves the link register */
    EPILOGUE_MAX = 48,
};

static uint64_t caller_at(struct ppc_kernel *kernel, uint64_t return_address)
{
    return return_address ? kernel->function(kernel, return_address - 1).start : 0;
}

static uint64_t call_key(uint64_t return_address, uint64_t callee)
{
    return map_hash(return_address) ^ callee;
}

static bool is_known_call(const struct ppc_kernel *kernel, uint64_t return_address, uint64_t callee)
{
    return map_get(&kernel->calls, call_key(return_address, callee)) != NO_ID;
}

/* `callee` is the function that the first of these entries called, or 0. A return address of 0
 * stands for the end of the chain. */
static void learn_calls(struct ppc_kernel *kernel, uint64_t callee, struct cursor callers)
{
    for (uint64_t return_address = 1; return_address; callee = caller_at(kernel, return_address)) {
        return_address = cursor_u64(&callers);
        if (callee)
            map_set(&kernel->calls, call_key(return_address, callee), true);
    }
}

struct ppc_repair ppc_kernel_repair(struct ppc_kernel *kernel, uint64_t address,
                                    struct cursor callers)
{
    struct extent function = kernel->function(kernel, address);
    uint64_t link = cursor_u64(&callers), saved = cursor_u64(&callers);
    uint64_t third = cursor_u64(&(struct cursor){callers.at, callers.left, .swap = callers.swap});
    uint64_t of_link = caller_at(kernel, link), of_saved = caller_at(kernel, saved);
    uint64_t of_third = caller_at(kernel, third), position = address - function.start;

    /* The kernel hardly ever recurses, so of two neighbours in one function, one was left by an
     * earlier call. */
    bool has_called = of_link && of_link == function.start;
    learn_calls(kernel, has_called ? of_saved : saved ? 0 : of_link, callers);
    if (has_called) {
        /* Once it has popped its frame, its caller is in neither entry until it reloads the link.
         */
        bool may_have_popped = function.size - position <= EPILOGUE_MAX;
        return (struct ppc_repair){1, may_have_popped && !is_known_call(kernel, saved, of_link)};
    }
    if (!saved)
        return (struct ppc_repair){of_link && of_link == of_third};
    if (of_saved && (of_saved == (link ? of_link : function.start) || of_saved == of_third))
        return (struct ppc_repair){2};

    /* The link is the caller. Entry 2 is that one's caller if the function has no frame, and any
     * old return address if it has one but has not saved the link. Entry 3 called either. */
    if (!function.start || !of_link || !position || is_known_call(kernel, third, of_saved))
        return (struct ppc_repair){0};
    if (is_known_call(kernel, third, of_link))
        return (struct ppc_repair){2};
    return position < PROLOGUE_MAX ? (struct ppc_repair){2, true} : (struct ppc_repair){0};
}
