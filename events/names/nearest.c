#include "events/names/inventory.h"

#include "libsample/base/buffer.h"

#include <ctype.h>
#include <sys/param.h>

enum {
    LENGTH_MAX = 96,
    SUGGESTIONS_MAX = 4,
    FAR = 1000,
};

static bool alike(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b) ||
           ((a == '-' || a == '_') && (b == '-' || b == '_'));
}

/* Insertions, deletions, substitutions and swaps of neighbours that turn one into the other. */
static unsigned edits(const char *a, const char *b)
{
    size_t rows = strlen(a), columns = strlen(b);
    if (rows > LENGTH_MAX || columns > LENGTH_MAX)
        return FAR;
    uint8_t cost[LENGTH_MAX + 1][LENGTH_MAX + 1];
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            size_t best = i + j;
            if (i && j) {
                best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1U;
                best = MIN(best, cost[i - 1][j - 1] + (size_t)!alike(a[i - 1], b[j - 1]));
            }
            if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
                best = MIN(best, cost[i - 2][j - 2] + 1U);
            cost[i][j] = (uint8_t)best;
        }
    return cost[rows][columns];
}

/* A name that holds the typed one whole comes after all that are a few edits away. */
static unsigned distance(const char *typed, const char *known)
{
    unsigned allowed = 1 + strlen(typed) / 4;
    unsigned found = edits(typed, known);
    if (found <= allowed)
        return found;
    return strlen(typed) > 2 && strcasestr(known, typed) ? allowed + 2 : FAR;
}

char *nearest_advice(const char *name, const string_vec *known)
{
    AUTO_FREE unsigned *distances = must_calloc(known->len + 1, sizeof *distances);
    unsigned best = FAR;
    for (size_t i = 0; i < known->len; i++) {
        distances[i] = distance(name, known->at[i]);
        best = MIN(best, distances[i]);
    }
    if (best == FAR)
        return must_strdup("oprec --list-events shows what there is");

    const char *chosen[SUGGESTIONS_MAX];
    size_t count = 0;
    for (unsigned wanted = best; wanted <= best + 1; wanted++)
        for (size_t i = 0; i < known->len && count < SUGGESTIONS_MAX; i++)
            if (distances[i] == wanted)
                chosen[count++] = known->at[i];
    struct buffer text = {0};
    for (size_t i = 0; i < count; i++)
        buffer_printf(&text, "%s%s",
                      i == 0          ? "did you mean "
                      : i + 1 < count ? ", "
                                      : " or ",
                      chosen[i]);
    buffer_printf(&text, "?");
    return buffer_text(&text);
}
