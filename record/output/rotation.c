#include "record/output/rotation.h"

#include "libsample/base/vec.h"
#include "libsample/format/guard.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <time.h>

#define D2 "[0-9][0-9]"
#define STAMP "." D2 D2 D2 D2 "T" D2 D2 D2 "." D2 "[0-9]Z"

char *rotation_name(const char *base, uint64_t ms_since_1970)
{
    time_t seconds = (time_t)(ms_since_1970 / 1000);
    struct tm fields;
    char stamp[32];
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%S", gmtime_r(&seconds, &fields));
    return must_asprintf("%s.%s.%03dZ", base, stamp, (int)(ms_since_1970 % 1000));
}

/* Oldest first. */
static void list(int folder, const char *base, string_vec *names)
{
    struct dirent **entries = NULL;
    int count = scandirat(folder, ".", &entries, NULL, alphasort);
    size_t length = strlen(base);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (strncmp(name, base, length) == 0 && fnmatch(STAMP, name + length, 0) == 0)
            vec_push(names, must_strdup(name));
        free(entries[i]);
    }
    free(entries);
}

bool rotation_in_use(int folder, const char *base)
{
    AUTO(string_vec_free) string_vec names = {0};
    list(folder, base, &names);
    AUTO_CLOSE int newest = names.len ? openat(folder, *vec_last(&names),
                                               O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)
                                      : -1;
    return newest >= 0 && flock(newest, LOCK_SH | LOCK_NB) != 0;
}

void rotation_prune(int folder, const char *folder_path, const char *base, const char *current,
                    uint64_t keep)
{
    AUTO(string_vec_free) string_vec names = {0};
    list(folder, base, &names);
    size_t left = names.len;
    for (size_t i = 0; i < names.len && left > keep; i++) {
        AUTO_FREE char *path = must_asprintf("%s/%s", folder_path, names.at[i]);
        struct error ignored;
        if (strcmp(names.at[i], current) == 0)
            continue;
        if (guard_output(path, OUTPUT_RECORDING, "-o", &ignored))
            unlinkat(folder, names.at[i], 0);
        left--;
    }
}
