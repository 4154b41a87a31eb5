/* Allocators and their wrappers. In memory, --mine takes them for no one's own code, wherever they
 * are, as all that they hold is their callers'. */
#include "report/query/private.h"

#include "report/symbols/origin.h"

#include <fnmatch.h>

#define SEVERAL (NO_ID - 1)

/* These are patterns for fnmatch, of mangled names without a clone's suffix. */
static const char surely[] =
    "@(?(__libc_|_int_|je_|_rjem_|tc_|mi_|g_|g_try_|x|z|ztry|Perl_safesys|ruby_x|CRYPTO_|"
    "OPENSSL_|sqlite3_|PyMem_|PyMem_Raw|_PyMem_Raw|PyObject_|_PyObject_)"
    "@([mMcCz]alloc|[rR]ealloc|reallocarray|strdup|strndup|memdup|memalign)?(0|x|2|64|_n|_usable)|"
    "posix_memalign|aligned_alloc|?(p)valloc|sysmalloc*|_Zn[wa][mj]*|*__r@(ust|dl|g)_?(re)alloc*|"
    "x?(2)n@(m|re)alloc|x2realloc|xpalloc|xi@(m|c|re|z)alloc|luaM_*|l_alloc|_mi_*|mi_heap_*alloc*)";
static const char perhaps[] =
    "*@([mM]alloc*|[cC]alloc*|[rR]ealloc*|[sS]tr?(n)[dD]up*|_alloc!(at*))";

static bool is_called(const struct profile *profile, const struct profile_function *function,
                      const char *pattern)
{
    AUTO_FREE char *name = must_memdup(function->mangled, strcspn(function->mangled, ".@"));
    return profile->images.at[function->image].is.kind == IMAGE_FILE &&
           fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

/* For each function its one caller, or SEVERAL, or NO_ID. */
static uint32_t *find_callers(const struct profile *profile)
{
    uint32_t *callers = no_ids(profile->functions.len);
    vec_each (stack, &profile->stacks) {
        uint32_t caller = NO_ID;
        if (stack->parent != NO_ID) {
            uint32_t outer = profile->stacks.at[stack->parent].frame;
            caller =
                profile->frames.at[frame_at_level(profile, outer, levels_at(profile, outer) - 1)]
                    .function;
        }
        for (uint32_t level = 0; level < levels_at(profile, stack->frame); level++) {
            uint32_t id = profile->frames.at[frame_at_level(profile, stack->frame, level)].function;
            if (caller != NO_ID && caller != id && *profile->functions.at[caller].name != '[')
                callers[id] = callers[id] == NO_ID || callers[id] == caller ? caller : SEVERAL;
            caller = id;
        }
    }
    return callers;
}

/* --mine hides these anyway. The marks count in a stack that has none of the user's code. */
static void hide_helpers(const struct profile *profile, uint8_t *hidden)
{
    vec_each (frame, &profile->frames) {
        const struct record_image *image = &profile->images.at[frame->image].is;
        if (!frame->foreign || frame->package)
            continue;
        if (image_in_kernel(image) || path_is_profiler(image->path) ||
            fnmatch("*/@(libc|libstdc++|libc++|libpthread|ld-musl*|lib?(je|tc|mi)malloc*)[-.]*",
                    image->path, FNM_EXTMATCH) == 0)
            hidden[frame->function] |= HIDDEN_ALLOCATOR;
        else if (!profile->functions.at[frame->function].named)
            hidden[frame->function] |= HIDDEN_UNNAMED;
    }
}

/* A name that only suggests a wrapper counts if several functions call it, or a wrapper does. The
 * two sides of a diff might differ in that, so they go by the sure names alone. */
void allocators_hide(const struct selection *selection, uint8_t *hidden)
{
    const struct profile *profile = selection->profile;
    AUTO_FREE uint32_t *callers = find_callers(profile);
    AUTO_VEC VEC(uint32_t) doubtful = {0};
    for (uint32_t id = 0; id < profile->functions.len; id++)
        if (is_called(profile, &profile->functions.at[id], surely))
            hidden[id] |= HIDDEN_ALLOCATOR;
        else if (!(selection->query.mode & MODE_EACH_RUN) &&
                 is_called(profile, &profile->functions.at[id], perhaps))
            vec_push(&doubtful, id);
    for (bool more = true; more;) {
        more = false;
        vec_each (id, &doubtful)
            if (!(hidden[*id] & HIDDEN_ALLOCATOR) && callers[*id] != NO_ID &&
                (callers[*id] == SEVERAL || hidden[callers[*id]] & HIDDEN_ALLOCATOR)) {
                hidden[*id] |= HIDDEN_ALLOCATOR;
                more = true;
            }
    }
    hide_helpers(profile, hidden);
}
