/* The names of things in a diagnosis, short enough for one screen. */
#include "report/view/why/private.h"

#include "report/query/calls.h"
#include "report/symbols/name_parts.h"
#include "report/view/steps.h"

enum {
    STACK_SHOWN = 4,
    TARGET_WIDTH = 40,
};

/* A JavaScript function's name ends in its path, line and column. This is the name without those,
 * or NULL for any other function. */
static const char *bare_name(struct diagnosis *diagnosis, uint32_t function)
{
    struct name_parts parts = name_parts(diagnosis->profile->functions.at[function].name);
    return parts.column && parts.own.length
               ? why_printf(diagnosis, "%.*s", MIN(parts.own.length, (int)diagnosis->names.width),
                            parts.own.at)
               : NULL;
}

const char *function_words(struct diagnosis *diagnosis, uint32_t function)
{
    const struct profile_function *is = &diagnosis->profile->functions.at[function];
    const char *bare = bare_name(diagnosis, function);
    if (bare && !name_is_anonymous(bare))
        return bare;
    if (bare) {
        struct name_parts parts = name_parts(is->name);
        AUTO_FREE char *path = must_asprintf("%.*s", parts.file.length, parts.file.at);
        return why_printf(diagnosis, "%s %s:%u", bare, basename(path), parts.line);
    }
    /* A part or a clone that the compiler made goes by the name that the user gave. */
    if (starts_with(is->name, is->stable) && strcmp(is->name, is->stable) != 0)
        return short_name(&diagnosis->names, is->stable, 0, 0);
    return selection_short_name(&diagnosis->path, &diagnosis->names, function);
}

const char *step_words(struct diagnosis *diagnosis, uint32_t process)
{
    struct interner *strings = &diagnosis->why->strings;
    if (map_get(&diagnosis->step_names, process) == NO_ID) {
        AUTO_FREE char *name = step_name(&diagnosis->path, process);
        map_set(&diagnosis->step_names, process, intern_string(strings, name));
    }
    return interned(strings, map_get(&diagnosis->step_names, process));
}

const char *place_words(struct diagnosis *diagnosis, const struct profile_frame *frame,
                        uint32_t process)
{
    if (!frame_has_name(diagnosis->profile, frame))
        return step_words(diagnosis, process);
    const char *name = function_words(diagnosis, frame->function);
    if (!*frame->file)
        return name;
    return why_printf(diagnosis, "%s (%s:%u)", bare_name(diagnosis, frame->function) ?: name,
                      profile_short_path(diagnosis->profile, frame->file), frame->line);
}

const char *call_words(struct diagnosis *diagnosis, struct profile_call call)
{
    const char *target = call.target, *cut = "";
    /* A long path loses its first folders. */
    for (const char *slash; strlen(target) > TARGET_WIDTH && (slash = strchr(target + 1, '/'));) {
        target = slash;
        cut = "...";
    }
    return why_printf(diagnosis, "%s%s%s%s", call.name, *call.name && *target ? " on " : "", cut,
                      target);
}

static const char *chain_words(struct diagnosis *diagnosis, const stack_vec *stacks,
                               const frame_vec *frames, uint32_t stack,
                               const struct profile_frame **innermost)
{
    const struct profile *profile = diagnosis->profile;
    AUTO(buffer_free) struct buffer text = {0};
    const char *last = "";
    *innermost = NULL;
    for (int shown = 0; stack != NO_ID && shown < STACK_SHOWN; stack = stacks->at[stack].parent) {
        const struct profile_frame *frame = &frames->at[stacks->at[stack].frame];
        const struct profile_image *image = &profile->images.at[frame->image];
        const char *name = profile->functions.at[frame->function].stable;
        if (strcmp(name, last) == 0 || !frame_has_name(profile, frame) ||
            image_in_kernel(&image->is) || is_c_library(image))
            continue;
        last = name;
        *innermost = *innermost ?: frame;
        buffer_printf(&text, "%s%s", shown++ ? " < " : "",
                      function_words(diagnosis, frame->function));
    }
    return intern_keep(&diagnosis->why->strings, buffer_text(&text));
}

const char *stack_words(struct diagnosis *diagnosis, const struct selection *selection,
                        uint32_t stack)
{
    return chain_words(diagnosis, &selection->stacks, &selection->frames, stack,
                       &(const struct profile_frame *){0});
}

const char *library_words(struct diagnosis *diagnosis, const struct share *share,
                          const struct profile_frame **innermost)
{
    const struct profile *profile = diagnosis->profile;
    return chain_words(diagnosis, &profile->stacks, &profile->frames,
                       share->cell ? profile->sums.at[share->cell->sum].stack : NO_ID, innermost);
}

const char *wait_words(enum wait_kind kind)
{
    static const char *const words[WAIT_KINDS] = {
        [WAIT_BLOCKED] = "blocked",
        [WAIT_RUNNABLE] = "waiting for a CPU",
        [WAIT_SLEEP] = "sleeping",
        [WAIT_LOCK] = "waiting for a lock",
        [WAIT_IO] = "waiting for I/O",
        [WAIT_POLL] = "waiting in a poll",
        [WAIT_CHILD] = "waiting for a child",
        [WAIT_GIL] = "waiting for the GIL",
        [WAIT_GC] = "paused by the garbage collector",
        [WAIT_THROTTLED] = "throttled by the cgroup's CPU limit",
        [WAIT_IDLE] = "waiting for another thread",
    };
    return words[kind];
}
