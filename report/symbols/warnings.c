/* Why names are missing, and what to do about it. */
#include "libsample/image/runtime.h"
#include "report/symbols/private.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    WARNINGS_MAX = 20,
    /* Percentages of all the weight, above which a lack of names is worth a warning. */
    MUCH_UNKNOWN = 2,
    MUCH_STRIPPED = 10,
};

void symbols_weigh(struct symbols *symbols, uint32_t id, uint64_t weight)
{
    const struct function *function = symbols->functions.at[id];
    struct known_image *known = symbols->images.at[function->image];
    symbols->weight += weight;
    if (function->kind == FUNCTION_EXTENT)
        known->stripped_weight += weight;
    else if (function->kind == FUNCTION_UNKNOWN)
        known->unknown_weight += weight;
}

PRINTF_LIKE(2, 3) static void warn(struct symbols *symbols, const char *format, ...)
{
    char text[2048] = "More images have names missing than are listed here.";
    if (symbols->warnings.len > WARNINGS_MAX)
        return;
    va_list args;
    va_start(args, format);
    if (symbols->warnings.len < WARNINGS_MAX)
        vsnprintf(text, sizeof text, format, args);
    va_end(args);
    vec_each (earlier, &symbols->warnings)
        if (!strcmp(*earlier, text))
            return;
    vec_push(&symbols->warnings, xstrdup(text));
}

static void check_folder(struct symbols *symbols, const char *option, const char *path)
{
    struct stat status;
    if (path && (stat(path, &status) != 0 || !S_ISDIR(status.st_mode)))
        warn(symbols, "%s: %s is not a folder, so nothing was found there. Check its spelling.",
             option, path);
}

static void warn_of_files(struct symbols *symbols, const struct known_image *known)
{
    const char *path = known->image.record.path;
    bool lacking = known->has_unnamed || (known->sought && !known->binary);
    vec_each (refusal, &symbols->refusals)
        if (lacking && refusal->image == path)
            warn(symbols,
                 "%s was not used for %s: %s. Put the right file in a folder, and name that with "
                 "--image-path.",
                 refusal->path, known->image.name, refusal->why);
    if (known->vmlinux_refusal)
        warn(symbols, "%s", known->vmlinux_refusal);
    if (!known->binary)
        return;
    const char *trouble = function_trouble(known->binary);
    if (trouble)
        warn(symbols,
             "Names from %s may be missing: %s. Put a sound copy in a folder, and name that with "
             "--image-path.",
             binary_path(known->binary), trouble);
    if (!has_identity(known))
        warn(symbols,
             "The recording has no build ID for %s, so %s was used unchecked. If that is another "
             "build, its names are wrong.",
             path, binary_path(known->binary));
}

static void warn_of_share(struct symbols *symbols, const struct known_image *known)
{
    const struct record_image *image = &known->image.record;
    double unknown = 100.0 * (double)known->unknown_weight / (double)symbols->weight;
    double unnamed = unknown + 100.0 * (double)known->stripped_weight / (double)symbols->weight;
    if (image->kind == IMAGE_JIT && unknown >= MUCH_UNKNOWN)
        warn(symbols, "%.0f%% of the profile is in JIT code with no names. To name it, %s.",
             unknown, runtime_numbered(runtime_of_image(image->path))->remedy);
    else if (image->kind == IMAGE_KERNEL && unknown >= MUCH_UNKNOWN && image->base &&
             !known->binary && !known->stored.len)
        warn(symbols,
             "%.0f%% of the profile is in a kernel whose names the recording lacks. Give --vmlinux "
             "that kernel's file%s%s.",
             unknown, has_identity(known) ? ", with build ID " : "",
             build_id_text(&known->identity.build_id).text);
    else if (image->kind == IMAGE_FILE && unknown >= MUCH_UNKNOWN && !known->binary &&
             !known->stored.len)
        warn(
            symbols,
            "%.0f%% of the profile is in %s, %s. Name a folder that holds it with --image-path, or "
            "that machine's files with --root; -V lists the paths tried.",
            unknown, image->path,
            has_identity(known) ? "and that build was not found"
                                : "whose build the recording does not identify");
    else if (image->kind == IMAGE_FILE && unnamed >= MUCH_STRIPPED)
        warn(symbols,
             "%.0f%% of the profile is in functions of %s that have no names. Install its debug "
             "symbols, or set DEBUGINFOD_URLS, and report again; -V lists the paths tried.",
             unnamed, image->path);
}

const string_vec *symbols_warnings(struct symbols *symbols)
{
    string_vec_free(&symbols->warnings);
    check_folder(symbols, "--root", symbols->config.root);
    for (size_t i = 0; symbols->config.image_paths && i < symbols->config.image_paths->len; i++)
        check_folder(symbols, "--image-path", symbols->config.image_paths->at[i]);
    if (symbols->servers.failure)
        warn(symbols, "%s", symbols->servers.failure);
    for (size_t i = 0; symbols->weight && i < symbols->images.len; i++)
        warn_of_share(symbols, symbols->images.at[i]);
    vec_each (known, &symbols->images)
        if ((*known)->sought)
            warn_of_files(symbols, *known);
    return &symbols->warnings;
}
