/* Debug servers, which are asked only when DEBUGINFOD_URLS names some. */
#pragma once

#include "libsample/image/search.h"

/* All zeros to begin with, but for `progress`, which may be NULL too. */
struct servers {
    void (*progress)(const char *line);
    char *failure; /* a warning: why they are asked no more */
    struct client *client;
};

bool servers_wanted(void);
/* As a search's fetch hook. */
int servers_fetch(struct servers *servers, enum search_want want, const struct build_id *id,
                  const char *image, char **path);
void servers_free(struct servers *servers);
