/* costs PARSE SOLVE PRINT [NAME...]: spends that many seconds of CPU time in each of three
 * functions. For each NAME, a thread of that name spends 0.03 s in a fourth. */
#include "burn.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>

DISTINCT void parse(double seconds)
{
    burn(seconds);
}

DISTINCT void solve(double seconds)
{
    burn(seconds);
}

DISTINCT void print(double seconds)
{
    burn(seconds);
}

DISTINCT void *serve(void *name)
{
    prctl(PR_SET_NAME, name);
    burn(0.03);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    parse(strtod(argv[1], NULL));
    solve(strtod(argv[2], NULL));
    print(strtod(argv[3], NULL));
    for (int i = 4; i < argc; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, serve, argv[i]) || pthread_join(thread, NULL))
            return 1;
    }
    return 0;
}
