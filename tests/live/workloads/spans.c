/* spans SCENE [COUNT]: programs with spans of known number and length, marked with <oprec.h> or
 * left for --span to find. */
#include "burn.h"

#include "../../../record/source/spans/oprec.h"

#include <setjmp.h>
#include <sys/wait.h>

static int count;

DISTINCT void common(void)
{
    burn(0.001);
}

DISTINCT void rare(void)
{
    burn(0.06);
}

DISTINCT void handle(int request)
{
    common();
    if (request % 20 == 19)
        rare();
    __asm__ volatile(""); /* no tail call */
}

static void requests(void)
{
    for (int i = 0; i < count; i++) {
        oprec_span_begin("request");
        handle(i);
        oprec_span_end();
    }
}

static void unmarked(void)
{
    for (int i = 0; i < count; i++)
        handle(i);
}

static void *nest(void *unused)
{
    for (int i = 0; i < count; i++) {
        oprec_span_begin("outer");
        oprec_span_begin("an inner span, whose name takes several words");
        oprec_span_end();
        oprec_span_end();
    }
    return unused;
}

/* Two threads in each of two processes. The child also ends a span that its parent began. */
static void family(void)
{
    oprec_span_begin("across the fork");
    pid_t child = fork();
    oprec_span_end();
    pthread_t thread;
    pthread_create(&thread, NULL, nest, NULL);
    nest(NULL);
    pthread_join(thread, NULL);
    if (child && waitpid(child, NULL, 0) != child)
        exit(1);
}

static void await_go(void)
{
    fclose(fopen("ready", "w"));
    while (access("go", F_OK) != 0)
        usleep(5000);
}

static void attached(void)
{
    oprec_span_begin("began before");
    await_go();
    oprec_span_end();
    family();
}

/* More than the ring holds, while its reader, our parent, is stopped. */
static void flood(void)
{
    if (system("kill -STOP $OPREC; while grep -q '^State:.[RS]' /proc/$OPREC/task/*/status; do :; "
               "done"))
        exit(1);
    for (int i = 0; i < count; i++) {
        oprec_span_begin("flood");
        oprec_span_end();
    }
    exit(system("kill -CONT $OPREC") != 0);
}

DISTINCT void unwanted(void)
{
    burn(0.05);
}

static void pauses(void)
{
    oprec_pause();
    usleep(300000);
    unwanted();
    oprec_resume();
    usleep(300000);
    rare();
}

/* A benchmark that leaves out each round's set-up. */
static void rounds(void)
{
    for (int i = 0; i < count; i++) {
        oprec_pause();
        oprec_span_begin("set-up");
        usleep(3000);
        oprec_span_end();
        oprec_resume();
        oprec_span_begin("round");
        oprec_span_end();
    }
}

DISTINCT int recurse(int depth)
{
    volatile int below = depth ? recurse(depth - 1) : 0;
    return below + 1;
}

DISTINCT void jumps_to_ours(void)
{
    rare();
}

DISTINCT void jumps_to_libc(void)
{
    usleep(20000);
}

static void *calls(void *unused)
{
    recurse(9);
    jumps_to_ours();
    jumps_to_libc();
    return unused;
}

/* The same calls in the main thread, a new thread and a child. */
static void probed(void)
{
    pthread_t thread;
    int status;
    if (pthread_create(&thread, NULL, calls, NULL) != 0 || pthread_join(thread, NULL) != 0)
        exit(1);
    pid_t child = fork();
    calls(NULL);
    if (child && (waitpid(child, &status, 0) != child || status))
        exit(1);
}

static void waits_for_probes(void)
{
    await_go();
    probed();
}

static inline __attribute__((always_inline)) void inlined(void)
{
    for (int i = 0; i < count; i++)
        recurse(0);
}

static void brief(void)
{
    inlined();
}

static jmp_buf landing;

DISTINCT void leaps(void)
{
    rare();
    longjmp(landing, 1);
}

/* Compilers start the loop at the first instruction. */
DISTINCT void spins(volatile int *turns)
{
    while (--*turns) {
    }
}

static void leaping(void)
{
    if (!setjmp(landing))
        leaps();
    unwanted();
    spins(&(volatile int){50});
}

/* Prints what a call costs, in ns, for the benchmark. */
static void cost(void)
{
    double before = cpu_seconds();
    for (int i = 0; i < count; i++) {
        oprec_span_begin("request");
        for (volatile int spin = 0; spin < 1; spin++) {
        }
        oprec_span_end();
    }
    printf("%.1f\n", (cpu_seconds() - before) * 1e9 / 2 / count);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"requests", requests}, {"unmarked", unmarked},
                  {"family", family},     {"attached", attached},
                  {"flood", flood},       {"pauses", pauses},
                  {"probed", probed},     {"waits_for_probes", waits_for_probes},
                  {"brief", brief},       {"cost", cost},
                  {"leaping", leaping},   {"rounds", rounds}};
    count = argc > 2 ? atoi(argv[2]) : 0;
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].play();
            return 0;
        }
    return 2;
}
