/* Why names are missing, and what to do about it. */
#include "libsample/base/linkage.h"
#include "report/symbols/mine.h"
#include "report/symbols/private.h"

#include <ctype.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    WARNINGS_MAX = 20,
};

void symbols_weigh(struct symbols *symbols, uint32_t id, uint64_t weight)
{
    const struct function *function = symbols->functions.at[id];
    struct known_image *known = symbols->images.at[function->image];
    symbols->weight += weight;
    known->weight += weight;
    runtimes_weigh(symbols, function, weight);
    if (function->kind == FUNCTION_EXTENT)
        known->stripped_weight += weight;
    else if (function->kind == FUNCTION_UNKNOWN)
        known->unknown_weight += weight;
    else if (function->is_folded)
        known->folded_weight += weight;
}

/* The first file that was found for the image and could not be used. `own` asks for the file at the
 * image's own path; otherwise any other will do. */
static const struct refusal *refusal_for(const struct symbols *symbols,
                                         const struct known_image *known, bool own)
{
    vec_each (refusal, &symbols->refusals)
        if (refusal->image == known->image.record.path && (refusal->path == refusal->image) == own)
            return refusal;
    return NULL;
}

const char *symbols_why_no_file(struct symbols *symbols, uint32_t image)
{
    struct known_image *known = symbols->images.at[image];
    const struct refusal *refusal = refusal_for(symbols, known, true);
    known->explained = refusal;
    switch (known->image.record.kind) {
    case IMAGE_FILE:
        break;
    case IMAGE_JIT:
        return "it is JIT code, of which a recording keeps only the names";
    case IMAGE_KERNEL:
        return known->image.record.base
                   ? "that kernel's vmlinux was not found; install its debug package, or name the "
                     "file with --vmlinux"
                   : "the recording does not say where the kernel was loaded; record with "
                     "CAP_SYSLOG, which root has";
    case IMAGE_MODULE:
        return "it is a kernel module or generated code, of which a recording keeps only the names";
    case IMAGE_VDSO:
        return "it is the vDSO of another kernel or architecture, which is not at hand";
    default:
        return "the recording has only names for it";
    }
    if (refusal && !strcmp(refusal->why, SEARCH_OTHER_BUILD))
        return "it has been rebuilt since it was recorded; record again, or give --image-path the "
               "old build";
    return intern_printf(&symbols->strings, "%s%s; say where it is with --image-path or --root",
                         refusal               ? "its file cannot be used: "
                         : has_identity(known) ? "that build was not found"
                                               : "the recording does not identify its build",
                         refusal ? refusal->why : "");
}

/* Debug packages and servers go by build ID, and a server that was asked will not help. */
static const char *how_to_get_debug_file(const struct symbols *symbols,
                                         const struct known_image *known)
{
    if (!known->identity.build_id.len)
        return "name a folder that holds its debug file with --image-path";
    return symbols->search.fetch || is_linked_statically()
               ? "install its debug symbols"
               : "install its debug symbols, or set DEBUGINFOD_URLS";
}

const char *symbols_why_no_debug(struct symbols *symbols, uint32_t image)
{
    const struct known_image *known = symbols->images.at[image];
    const struct refusal *refusal = refusal_for(symbols, known, false);
    if (refusal)
        return intern_printf(&symbols->strings,
                             "%s was not used: %s; name a folder that holds the right "
                             "debug file with --image-path",
                             refusal->path, refusal->why);
    if (known->image.record.kind != IMAGE_FILE)
        return "it has no debug information; install the kernel's debug package";
    bool split = binary_has_section(known->binary, ".gnu_debuglink");
    return intern_printf(
        &symbols->strings,
        split ? "its separate debug file was not found; %s"
        : mine_built(symbols, image)
            ? "it has no debug information; build it with -g and do not strip it, or %s"
            : "it was installed without debug information; %s",
        how_to_get_debug_file(symbols, known));
}

#define warn(symbols, ...) advice_add(&(symbols)->warnings, __VA_ARGS__)

/* A recording may have any number of images, so only the weightiest warnings are kept. */
static bool drop_lightest(advice_vec *warnings)
{
    bool any = warnings->len > WARNINGS_MAX;
    while (warnings->len > WARNINGS_MAX)
        free(warnings->at[--warnings->len].text);
    return any;
}

static double share_of(const struct symbols *symbols, uint64_t weight)
{
    return symbols->weight ? 100.0 * (double)weight / (double)symbols->weight : 0;
}

static void check_folder(struct symbols *symbols, const char *option, const char *path)
{
    struct stat status;
    if (path && (stat(path, &status) != 0 || !S_ISDIR(status.st_mode)))
        warn(symbols, WEIGHS_ALL,
             "%s: %s is not a folder, so nothing was found there. Check its spelling.", option,
             path);
    else if (path && access(path, X_OK) != 0)
        warn(symbols, WEIGHS_ALL,
             "%s: %s cannot be entered, so nothing was found there. Check its permissions.", option,
             path);
}

static const char *capitalised(struct symbols *symbols, const char *text)
{
    return intern_printf(&symbols->strings, "%c%s", toupper(*text), text + 1);
}

static void warn_of_files(struct symbols *symbols, const struct known_image *known)
{
    const char *path = known->image.record.path;
    const struct known_image *shown = symbols->images.at[known->image.shown];
    double unnamed = share_of(symbols, shown->stripped_weight + shown->unknown_weight);
    bool lacking = known->has_unnamed || !known->binary;
    vec_each (refusal, &symbols->refusals)
        if (lacking && refusal->image == path && (known->has_unnamed || !known->explained))
            warn(symbols, unnamed,
                 "%s was not used for %s: %s. Put the right file in a folder for --image-path.",
                 refusal->path, known->image.name, refusal->why);
    if (known->vmlinux_refusal)
        warn(symbols, WEIGHS_ALL, "%s", known->vmlinux_refusal);
    if (!known->binary)
        return;
    const char *trouble = function_trouble(known->binary);
    if (trouble)
        warn(symbols, unnamed,
             "Names from %s may be missing: %s. Put a sound copy in a folder for --image-path.",
             binary_path(known->binary), trouble);
    if (!has_identity(known))
        warn(symbols, share_of(symbols, shown->weight),
             "The recording has no build ID for %s, so %s was used unchecked. If that is another "
             "build, its names are wrong.",
             path, binary_path(known->binary));
}

static void warn_of_share(struct symbols *symbols, uint32_t id)
{
    const struct known_image *known = symbols->images.at[id];
    const struct record_image *image = &known->image.record;
    double unknown = share_of(symbols, known->unknown_weight);
    double unnamed = unknown + share_of(symbols, known->stripped_weight);
    double folded = share_of(symbols, known->folded_weight);
    if (folded >= MUCH_UNKNOWN)
        warn(symbols, folded,
             "%.0f%% of the profile is in code of %s that has several names, as identical "
             "functions were folded. Look at its callers%s.",
             folded, image->path, mine_built(symbols, id) ? ", or link with --icf=none" : "");
    /* An interpreter's symbols would not lead to the script's functions. */
    AUTO_FREE char *advice = known->runtime ? runtimes_advice(symbols, known->runtime) : NULL;
    if (image->kind == IMAGE_KERNEL && unknown >= MUCH_UNKNOWN && image->base && !known->binary &&
        !known->stored.len)
        warn(symbols, unknown,
             "%.0f%% of the profile is in a kernel whose names the recording lacks. Give --vmlinux "
             "that kernel's file%s%s.",
             unknown, has_identity(known) ? ", with build ID " : "",
             build_id_text(&known->identity.build_id).text);
    else if (image->kind == IMAGE_FILE && unknown >= MUCH_UNKNOWN && !known->binary &&
             !known->stored.len)
        warn(symbols, unknown,
             "%.0f%% of the profile is in %s, %s. Say where it is with --image-path or --root.",
             unknown, image->path,
             has_identity(known) ? "and that build was not found"
                                 : "whose build the recording does not identify");
    else if (image->kind == IMAGE_FILE && unnamed >= MUCH_STRIPPED && !advice)
        warn(symbols, unnamed,
             "%.0f%% of the profile is in functions of %s that have no names. %s.", unnamed,
             image->path, capitalised(symbols, how_to_get_debug_file(symbols, known)));
}

const advice_vec *symbols_warnings(struct symbols *symbols)
{
    advice_vec_free(&symbols->warnings);
    check_folder(symbols, "--root", symbols->config.root);
    for (size_t i = 0; symbols->config.image_paths && i < symbols->config.image_paths->len; i++)
        check_folder(symbols, "--image-path", symbols->config.image_paths->at[i]);
    if (symbols->servers.failure)
        warn(symbols, WEIGHS_SOME, "%s", symbols->servers.failure);
    for (unsigned id = 0; id < RUNTIMES; id++) {
        AUTO_FREE char *advice = runtimes_advice(symbols, id);
        if (advice)
            warn(symbols, runtimes_unnamed(symbols, id), "%s", advice);
    }
    bool dropped = false;
    for (uint32_t id = 0; id < symbols->images.len; id++) {
        const struct known_image *known = symbols->images.at[id];
        warn_of_share(symbols, id);
        if (known->lacks_variables)
            warn(symbols, WEIGHS_SOME, "The variables of %s have no names: %s.",
                 known->image.record.path, symbols_why_no_file(symbols, id));
        if (known->needed)
            warn_of_files(symbols, known);
        dropped |= drop_lightest(&symbols->warnings);
    }
    if (dropped)
        warn(symbols, 0, "More images have names missing than are listed here.");
    return &symbols->warnings;
}
