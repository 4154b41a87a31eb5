#include "events/names/sysfs.h"

#include <dirent.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

const char *sysfs_root(const char *given)
{
    const char *root = given ? given : secure_getenv("OPREC_SYSFS");
    return root && *root ? root : "/sys";
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void list_folder(string_vec *names, const char *format, va_list args)
{
    char path[PATH_MAX];
    vsnprintf(path, sizeof path, format, args);
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            vec_push(names, must_strdup(entry->d_name));
    closedir(folder);
    vec_sort(names, by_name);
}

void sysfs_list(string_vec *names, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    list_folder(names, format, args);
    va_end(args);
}

char *sysfs_find(const char *name, const char *format, ...)
{
    AUTO(string_vec_free) string_vec names = {0};
    va_list args;
    va_start(args, format);
    list_folder(&names, format, args);
    va_end(args);

    const char *found = NULL;
    vec_each (entry, &names)
        if ((found ? strcmp(*entry, name) : strcasecmp(*entry, name)) == 0)
            found = *entry;
    return found ? must_strdup(found) : NULL;
}
