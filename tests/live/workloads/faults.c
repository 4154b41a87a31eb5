/* faults PAGES...: for each argument, a thread named after it causes that many page faults. The
 * first argument is the main thread's. With FAULTS_GO set, it starts once that FIFO is opened. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

static void *touch(void *argument)
{
    prctl(PR_SET_NAME, argument);
    size_t page = (size_t)getpagesize();
    volatile char *memory =
        mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long left = strtol(argument, NULL, 10); left > 0; left--) {
        *memory = 1;
        madvise((void *)memory, page, MADV_DONTNEED);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    const char *go = getenv("FAULTS_GO");
    if (argc < 2 || argc > 64 || (go && open(go, O_RDONLY) < 0))
        return 2;
    pthread_t threads[64];
    for (int i = 2; i < argc; i++)
        pthread_create(&threads[i], NULL, touch, argv[i]);
    touch(argv[1]);
    for (int i = 2; i < argc; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
