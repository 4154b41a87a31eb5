#include "report/symbols/source/path.h"

#include "libsample/base/buffer.h"

const char *path_below(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    if (!length || strncmp(path, folder, length) != 0 ||
        (path[length] != '/' && folder[length - 1] != '/'))
        return NULL;
    return path + length + strspn(path + length, "/");
}

static char *without_dots(char *path)
{
    bool absolute = path[0] == '/';
    AUTO_VEC VEC(const char *) steps = {0};
    for (char *rest, *step = strtok_r(path, "/", &rest); step; step = strtok_r(NULL, "/", &rest)) {
        if (!strcmp(step, "..") && steps.len && strcmp(*vec_last(&steps), "..") != 0)
            steps.len--;
        else if (strcmp(step, ".") != 0)
            vec_push(&steps, step);
    }
    struct buffer text = {0};
    vec_each (step, &steps)
        buffer_printf(&text, "%s%s", absolute || step != steps.at ? "/" : "", *step);
    return buffer_text(&text);
}

char *source_path(const char *folder, const char *name)
{
    /* libdw has put the folder in front of the names that lie directly in it. */
    bool whole = name[0] == '/' || !folder || !*folder || path_below(name, folder);
    AUTO_FREE char *path = whole ? must_strdup(name) : must_asprintf("%s/%s", folder, name);
    /* ".." after a symbolic link, as in /bin/../lib, is not the step before it. */
    char *real = path[0] == '/' && strstr(path, "/../") ? realpath(path, NULL) : NULL;
    return real ? real : without_dots(path);
}
