/* A thread works under a large buffer that it never fills, until the named file exists. */
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

static volatile unsigned long sink;

__attribute__((noinline)) static void churn(char *buffer)
{
    for (long i = 0; i < 1000000; i++)
        sink = sink * 31 + (unsigned long)buffer[0];
}

__attribute__((noinline)) static void *roomy(void *path)
{
    char buffer[16000];
    buffer[0] = 1;
    while (access(path, F_OK))
        churn(buffer);
    return NULL;
}

int main(int argc, char **argv)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* a test that fails never makes the file */
    pthread_t thread;
    if (argc < 2 || pthread_create(&thread, NULL, roomy, argv[1]))
        return 1;
    return pthread_join(thread, NULL);
}
