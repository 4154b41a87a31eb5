/* Spends its time all over the C library. */
#include "burn.h"

#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int compare(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

int main(void)
{
    enum {
        WORDS = 200
    };
    double sum = 0;
    while (cpu_seconds() < 0.5) {
        regex_t pattern;
        char *words[WORDS];
        if (regcomp(&pattern, "([0-9]+)\\.([0-4]|7)+e.*(Mon|Fri)", REG_EXTENDED))
            return 1;
        for (int i = 0; i < WORDS; i++) {
            char date[64];
            time_t when = random();
            strftime(date, sizeof date, "%c", gmtime(&when));
            if (asprintf(&words[i], "%e %s", (double)when / 7, date) < 0)
                return 1;
            sum += strtod(words[i], NULL) + regexec(&pattern, words[i], 0, NULL, 0);
        }
        qsort(words, WORDS, sizeof *words, compare);
        for (int i = 0; i < WORDS; i++)
            free(words[i]);
        regfree(&pattern);
    }
    return sum < 0;
}
