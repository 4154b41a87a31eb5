/* Shorter forms of a symbol's name, for where the whole does not fit. */
#pragma once

/* Both are untrusted, as the name is, and are the name itself if there is nothing to leave out. */
struct abridged {
    char *brief; /* without a return type or long brackets: std::map<…>::find(…) const */
    char *bare;  /* without scopes and brackets: find */
};

struct abridged abridge(const char *name);
void abridged_free(struct abridged *names);
