#include "report/symbols/servers.h"

#include "libsample/base/text.h"

#include <dlfcn.h>
#include <errno.h>

bool servers_wanted(void)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    return urls && urls[strspn(urls, " \t\r\n")];
}

#ifdef HAVE_ELFUTILS_DEBUGINFOD_H
#include <elfutils/debuginfod.h>

struct client {
    debuginfod_client *handle;
    __typeof__(debuginfod_find_debuginfo) *find[2]; /* by enum search_want */
    __typeof__(debuginfod_end) *end;
    void (*progress)(const char *line);
    char *image;
};

/* The library's callback has no argument of ours, and the way to get one is in the library too. */
static __typeof__(debuginfod_get_user_data) *get_user_data;

static int show_progress(debuginfod_client *handle, long done, long total)
{
    const struct client *client = get_user_data(handle);
    AUTO_FREE char *line =
        total > 0 ? xasprintf("downloading for %s: %s of %s", client->image,
                              text_size((uint64_t)done).text, text_size((uint64_t)total).text)
                  : xasprintf("asking the debug servers about %s", client->image);
    if (client->progress)
        client->progress(line);
    return 0;
}

#define LOAD(library, name) ((__typeof__(name) *)dlsym(library, #name))

static void start(struct servers *servers)
{
    /* In seconds: for a transfer to get going, and to end. The library would wait 90, and forever.
     */
    setenv("DEBUGINFOD_TIMEOUT", "10", 0);
    setenv("DEBUGINFOD_MAXTIME", "120", 0);
    void *library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_NODELETE);
    get_user_data = library ? LOAD(library, debuginfod_get_user_data) : NULL;
    debuginfod_client *handle = get_user_data ? LOAD(library, debuginfod_begin)() : NULL;
    if (!handle) {
        servers->failure = xstrdup("DEBUGINFOD_URLS is set, but libdebuginfod.so.1 could not be "
                                   "loaded. Install libdebuginfod1.");
        return;
    }
    servers->client = xmalloc(sizeof *servers->client);
    *servers->client =
        (struct client){handle,
                        {[WANT_EXECUTABLE] = LOAD(library, debuginfod_find_executable),
                         [WANT_DEBUG] = LOAD(library, debuginfod_find_debuginfo)},
                        LOAD(library, debuginfod_end),
                        servers->progress};
    LOAD(library, debuginfod_set_user_data)(handle, servers->client);
    LOAD(library, debuginfod_set_progressfn)(handle, show_progress);
}

int servers_fetch(struct servers *servers, enum search_want want, const struct build_id *id,
                  const char *image, char **path)
{
    if (!servers->client && !servers->failure)
        start(servers);
    struct client *client = servers->client;
    if (!client || servers->failure)
        return -1;
    AUTO_FREE char *name = client->image = text_printable(basename(image));
    int fd = client->find[want](client->handle, id->at, (int)id->len, path);
    if (servers->progress)
        servers->progress(NULL);
    /* One wait is enough: each other image would cost the same again. */
    if (fd < 0 && fd != -ENOENT && fd != -EFBIG)
        servers->failure = xasprintf(
            "The debug servers failed on %s (%s), and were asked no more. Check DEBUGINFOD_URLS, "
            "or allow more seconds with DEBUGINFOD_TIMEOUT and DEBUGINFOD_MAXTIME.",
            name, fd == -ETIME ? "out of time" : strerror(-fd));
    return fd < 0 ? -1 : fd;
}

void servers_free(struct servers *servers)
{
    if (servers->client)
        servers->client->end(servers->client->handle);
    free(servers->client);
    free(servers->failure);
}
#else
int servers_fetch(struct servers *servers, enum search_want want, const struct build_id *id,
                  const char *image, char **path)
{
    (void)want, (void)id, (void)image, (void)path;
    if (!servers->failure)
        servers->failure =
            xstrdup("DEBUGINFOD_URLS is set, but oprep was built without debuginfod. "
                    "Install libdebuginfod-dev and build it again.");
    return -1;
}

void servers_free(struct servers *servers)
{
    free(servers->failure);
}
#endif
