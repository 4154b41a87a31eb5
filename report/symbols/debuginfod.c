/* Debug servers, which are asked only when DEBUGINFOD_URLS names some. */
#include "libsample/base/linkage.h"
#include "libsample/base/text.h"
#include "report/symbols/private.h"

#include <dlfcn.h>
#include <errno.h>

bool servers_wanted(void)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    return urls && urls[strspn(urls, " \t\r\n")];
}

#ifdef HAVE_ELFUTILS_DEBUGINFOD_H
#include <elfutils/debuginfod.h>

struct debuginfod_library {
    debuginfod_client *handle;
    __typeof__(debuginfod_find_debuginfo) *find[2]; /* by enum search_want */
    __typeof__(debuginfod_end) *end;
    void (*progress)(const char *line);
    char *image;
};

/* The progress callback needs this function to find its client, so it cannot be kept in there. */
static __typeof__(debuginfod_get_user_data) *get_user_data;

static int show_progress(debuginfod_client *handle, long done, long total)
{
    const struct debuginfod_library *client = get_user_data(handle);
    AUTO_FREE char *line =
        total > 0 ? must_asprintf("downloading for %s: %s of %s", client->image,
                                  text_size((uint64_t)done).text, text_size((uint64_t)total).text)
                  : must_asprintf("asking the debug servers about %s", client->image);
    if (client->progress)
        client->progress(line);
    return 0;
}

#define LOAD(library, name) ((__typeof__(name) *)dlsym(library, #name))

static void start(struct servers *servers)
{
    /* By default the library waits 90 s for a transfer to start, and for ever for it to end. */
    setenv("DEBUGINFOD_TIMEOUT", "10", 0);
    setenv("DEBUGINFOD_MAXTIME", "120", 0);
    void *library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_NODELETE);
    get_user_data = library ? LOAD(library, debuginfod_get_user_data) : NULL;
    debuginfod_client *handle = get_user_data ? LOAD(library, debuginfod_begin)() : NULL;
    if (!handle) {
        servers->failure = must_strdup(is_linked_statically()
                                           ? "DEBUGINFOD_URLS is set, but a static oprep cannot "
                                             "ask debug servers. Report with the ordinary oprep."
                                           : "DEBUGINFOD_URLS is set, but libdebuginfod.so.1 could "
                                             "not be loaded. Install libdebuginfod1.");
        return;
    }
    servers->client = must_malloc(sizeof *servers->client);
    *servers->client =
        (struct debuginfod_library){handle,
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
    struct debuginfod_library *client = servers->client;
    if (!client || servers->failure)
        return -1;
    AUTO_FREE char *name = client->image = text_printable(basename(image));
    int fd = client->find[want](client->handle, id->at, (int)id->len, path);
    if (servers->progress)
        servers->progress(NULL);
    /* One wait is enough: each other image would cost the same again. */
    if (fd < 0 && fd != -ENOENT && fd != -EFBIG)
        servers->failure = must_asprintf(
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
            must_strdup("DEBUGINFOD_URLS is set, but oprep was built without debuginfod. "
                        "Install libdebuginfod-dev and build it again.");
    return -1;
}

void servers_free(struct servers *servers)
{
    free(servers->failure);
}
#endif
