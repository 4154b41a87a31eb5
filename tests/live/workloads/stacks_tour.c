/* A short tour of the C library, to step through. With an argument it stops with SIGTRAP first. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static volatile long sink;

static int compare(const void *a, const void *b)
{
    return strcmp(a, b);
}

static void at_exit(void)
{
    sink++;
}

int main(int argc, char **argv)
{
    char words[5][64];
    if (argc > 1)
        raise(SIGTRAP);
    for (int i = 0; i < 5; i++)
        snprintf(words[i], sizeof *words, "%d %5x %.3s %g", i * 7919 % 11, i, *argv, i / 7.0);
    qsort(words, 5, sizeof *words, compare);
    char *copy = realloc(strdup(words[1]), 3000);
    sink = strtol(copy, NULL, 10) + (long)strtod(strrchr(copy, ' '), NULL);
    free(copy);
    time_t now = time(NULL);
    strftime(words[0], sizeof *words, "%F %T", gmtime(&now));
    puts(words[0]);
    return atexit(at_exit);
}
