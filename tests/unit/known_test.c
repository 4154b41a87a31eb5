/* The kinds of wait and the overheads that well-known functions give away. The stacks are shortened
 * from real recordings. */
#include "libsample/base/clock.h"
#include "libsample/format/waits.h"
#include "report/model/loader.h"
#include "report/query/overheads.h"
#include "report/query/selection.h"
#include "tests/unit/forge.h"
#include "tests/unit/unit.h"

#define LIBC ";/usr/lib/libc.so.6!"
#define PYTHON ";/usr/bin/python3.11!"
#define SCRIPT ";/srv/app.py!"
#define THREADING ";/usr/lib/python3.11/threading.py!"
#define IMPORTLIB ";<frozen importlib._bootstrap>!"
#define JVM ";/usr/lib/jvm/lib/server/libjvm.so!"
#define JAVA ";[jit:java]!"
#define JUC JAVA "java.util.concurrent."
#define NODE ";/usr/bin/node!"
#define JS ";[jit:node]!"
#define RUBY ";/usr/lib/libruby.so.3.3!"
#define GOMP ";/usr/lib/libgomp.so.1!"

/* Each is from a C library without symbols. */
#define CONDITION LIBC "pthread_cond_wait" LIBC
#define TIMED LIBC "pthread_cond_timedwait" LIBC
#define MUTEX LIBC "pthread_mutex_lock" LIBC
#define SEMAPHORE PYTHON "PyThread_acquire_lock_timed" LIBC
#define PARK JAVA "jdk.internal.misc.Unsafe.park" JVM "Unsafe_Park" JVM "Parker::park()" CONDITION
#define MONITOR JVM "ObjectMonitor::wait(long)" CONDITION
#define SAFEPOINT                                                                                  \
    "main" JAVA "App.spin" JVM "SafepointSynchronize::block(JavaThread*)" LIBC "syscall"
#define OPERATION JVM "VMThread::execute(VM_Operation*)" CONDITION

static const struct operands everything;

struct loading {
    struct load_options options;
    struct loader *loader;
    struct forge forge;
};

static void begin(struct loading *loading, struct load_options options)
{
    *loading = (struct loading){options};
    loading->options.time = ALL_TIME;
    loading->loader = loader_new(&loading->options, &everything);
    loading->forge = (struct forge){.events = {{"cpu-clock", "cpu-clock", "ns", EVENT_STACKS},
                                               {"off-cpu", "off-cpu", "ns", EVENT_STACKS}}};
    forge_begin(&loading->forge, loader_begin(loading->loader, "forged"));
}

static void end(struct loading *loading)
{
    forge_end(&loading->forge, 0);
    loader_free(loading->loader);
}

static void add_wait(struct forge *forge, const char *stack, enum wait_kind kind, unsigned ms)
{
    uint32_t leaf = forge_stack(forge, stack);
    SINK_PUT(forge->sink, RECORD_WAIT,
             .wait = {0, forge->sample.time, ms * NS_PER_MS, kind, 0, leaf, 0, NO_ID, NO_ID});
    forge->sample.time += ms * NS_PER_MS;
}

/* The kind of the wait that lasted so long. */
static const char *kind_of_wait(struct loading *loading, unsigned ms)
{
    struct query query = QUERY_DEFAULTS;
    query.operands = &everything;
    AUTO(selection_free) struct selection selection;
    selection_build(&selection, loader_profile(loading->loader), &query);
    vec_each (cell, &selection.cells)
        if (cell->amount.weight == ms * NS_PER_MS)
            return wait_kind_name(cell->wait);
    return "none";
}

static const struct {
    const char *kind, *stack;
    enum wait_kind recorded; /* WAIT_LOCK unless it is given */
} waits[] = {
    {"lock", "main" MUTEX},
    {"lock", "main" LIBC "sem_wait"},
    {"lock", "main" LIBC "pthread_cond_wait" LIBC "__pthread_mutex_cond_lock" LIBC},
    {"lock", "main" LIBC "malloc" LIBC "__lll_lock_wait_private"},
    {"idle", "main" CONDITION ";k:do_futex;k:schedule"},
    {"idle", "main" LIBC "pthread_cond_wait@@GLIBC_2.3.2"},
    {"idle", "main;___pthread_cond_timedwait64;__futex_abstimed_wait_common.isra.0"},
    {"idle", "main" LIBC "pthread_barrier_wait"},
    {"child", "main" LIBC "__pthread_clockjoin_ex" LIBC "__futex_abstimed_wait_common"},
    {"child", "main;/usr/lib/libstdc++.so.6!_ZNSt6thread4joinEv" LIBC},
    {"idle", "main" GOMP "GOMP_parallel" GOMP},
    {"blocked", "main" GOMP},
    {"lock", "main" GOMP "GOMP_critical_name_start" GOMP},
    {"idle", "main;<std::sys::sync::condvar::futex::Condvar>::wait" LIBC "syscall"},
    {"lock", "main;<std::sys::sync::mutex::futex::Mutex>::lock_contended" LIBC "syscall"},

    {"idle", "runtime.stopm;runtime.notesleep;runtime.futex.abi0"},
    {"gc", "runtime.gcstopm;runtime.stopm;runtime.notesleep;runtime.futex.abi0"},
    {"lock", "runtime.gcAssistAlloc;runtime.lock2;runtime.futex.abi0"},
    {"idle", "runtime.sysmon;runtime.usleep.abi0", WAIT_SLEEP},
    {"idle", "runtime.stealWork;runtime.runqgrab;runtime.usleep.abi0", WAIT_SLEEP},

    {"gil", "main" PYTHON "Py_RunMain" SCRIPT "compute" PYTHON TIMED},
    {"gil", "main" PYTHON SCRIPT "f" THREADING "Condition.wait" PYTHON "take_gil" MUTEX},
    {"idle", "main" PYTHON SCRIPT "f" PYTHON ";/srv/extension.so!take" CONDITION},
    {"lock", "main" PYTHON SCRIPT "wait" SEMAPHORE},
    {"idle", "main" PYTHON SCRIPT "f" THREADING "Condition.wait" SEMAPHORE},
    {"lock", "main" PYTHON THREADING "Semaphore.acquire" THREADING "Condition.wait" SEMAPHORE},
    {"child", "main" PYTHON SCRIPT "f" THREADING "Thread.join" SEMAPHORE},
    {"lock", "main" PYTHON THREADING "Condition.wait" SCRIPT "on_signal" SEMAPHORE},
    {"sleep", "main" PYTHON SCRIPT "f" PYTHON "time_sleep" LIBC "__select", WAIT_POLL},
    {"poll", "main" PYTHON SCRIPT "f" PYTHON "select_select" LIBC "__select", WAIT_POLL},
    {"gc", "main" PYTHON "_PyThreadState_Attach" PYTHON "_PyParkingLot_Park" LIBC},

    {"gil",
     "main" RUBY "rb_thread_schedule_limits" RUBY "thread_sched_wait_running_turn" CONDITION},
    {"lock", "main" RUBY "do_mutex_lock" RUBY "thread_sched_wait_running_turn" CONDITION},
    {"sleep", "main" RUBY "rb_f_sleep" RUBY "sleep_hrtime" TIMED},
    {"blocked", "main" RUBY CONDITION},

    {"sleep", "main" JS "f" NODE "v8::internal::FutexEmulation::WaitJs32()" TIMED},
    {"idle", "main" JS "f" NODE "v8::internal::FutexEmulation::WaitJs32()" CONDITION},
    {"gc", "main" NODE "v8::internal::ScavengerCollector::CollectGarbage()" NODE CONDITION},

    {"sleep", "main" JAVA "App.f" JAVA "java.lang.Thread.sleep" JVM TIMED},
    {"sleep", "main" JUC "FutureTask.run" JAVA "App.f" JUC "locks.LockSupport.parkNanos" PARK},
    {"idle", "main" JUC "FutureTask.awaitDone" JUC "locks.LockSupport.parkNanos" PARK},
    {"lock", "main" JUC "locks.ReentrantLock.lock" JUC
             "locks.AbstractQueuedSynchronizer.acquire" JUC "locks.LockSupport.park" PARK},
    {"idle", "main" JUC "CountDownLatch.await" JUC "locks.AbstractQueuedSynchronizer.acquire" JUC
             "locks.LockSupport.park" PARK},
    {"blocked", "main" JAVA JVM "Parker::park()" CONDITION},
    {"lock", "main" JAVA "App.f" JVM "ObjectMonitor::enter(JavaThread*)" TIMED},
    {"idle", "main" JAVA "App.f" JAVA "java.lang.Object.wait" MONITOR},
    {"child", "main" JAVA "java.lang.Thread.join" JAVA "java.lang.Object.wait" MONITOR},
    {"gc", "main" JAVA "App.f" JVM "_ZNK12MemAllocator8allocateEv" OPERATION},
    {"blocked", "main" JVM "JVM_DumpThreads" OPERATION},
    {"blocked", SAFEPOINT},
    {"idle", "main" JVM "VMThread::run()" LIBC "nanosleep", WAIT_SLEEP},
    {"idle", "main" JVM "VMThread::run()" JVM "G1CollectedHeap::collect()" LIBC "sem_wait"},
    {"lock", "main;SafepointSynchronize::block()" MUTEX},
};

TEST(a_wait_has_one_kind_however_it_is_loaded)
{
    const struct load_options loads[] = {{.keep = KEEP_WALL},
                                         {.keep = KEEP_LEAVES},
                                         {.keep = KEEP_WALL | KEEP_FOREIGN, .native = true},
                                         {.symbols.demangle = DEMANGLE_NONE}};
    for (size_t load = 0; load < COUNT_OF(loads); load++) {
        for (size_t i = 0; i < COUNT_OF(waits); i++) {
            struct loading loading;
            begin(&loading, loads[load]);
            add_wait(&loading.forge, waits[i].stack, waits[i].recorded ?: WAIT_LOCK, 1);
            const char *kind = kind_of_wait(&loading, 1);
            if (strcmp(kind, waits[i].kind) != 0)
                fail_msg("load %zu: %s, not %s: %s", load, kind, waits[i].kind, waits[i].stack);
            end(&loading);
        }
    }
}

TEST(waits_that_look_alike_keep_their_kinds)
{
    struct loading loading;
    begin(&loading, (struct load_options){.keep = KEEP_LEAVES});
    add_wait(&loading.forge, "main" PYTHON SCRIPT "f" PYTHON CONDITION, WAIT_LOCK, 1);
    add_wait(&loading.forge, "main" PYTHON SCRIPT "f" SEMAPHORE, WAIT_LOCK, 2);
    assert_string_equal(kind_of_wait(&loading, 1), "gil");
    assert_string_equal(kind_of_wait(&loading, 2), "lock");
    end(&loading);
}

TEST(a_safepoint_goes_by_what_its_process_asked_for)
{
    struct loading loading;
    begin(&loading, (struct load_options){0});
    add_wait(&loading.forge, SAFEPOINT, WAIT_LOCK, 1);
    add_wait(&loading.forge, "main" JVM "JVM_DumpThreads" OPERATION, WAIT_LOCK, 20);
    add_wait(&loading.forge, "main" JVM "JVM_GC" OPERATION, WAIT_LOCK, 10);
    assert_string_equal(kind_of_wait(&loading, 1), "blocked");
    add_wait(&loading.forge, "main" JVM "JVM_GC" OPERATION, WAIT_LOCK, 30);
    assert_string_equal(kind_of_wait(&loading, 1), "gc");
    end(&loading);
}

static const struct {
    enum overhead overhead;
    const char *stack;
} samples[] = {
    {OVERHEAD_NONE, "main;free_list"},
    {OVERHEAD_NONE, "main;collect"},
    {OVERHEAD_NONE, "main;Compile::run()"},
    {OVERHEAD_NONE, "main" LIBC "memcpy"},
    {OVERHEAD_ALLOCATOR, "_int_malloc"},
    {OVERHEAD_PROFILER, "main;/memfd:oprec-heap.so!malloc"},
    {OVERHEAD_PROFILER, "main;/memfd:oprec-heap.so!sample_send;k:asm_exc_page_fault"},
    {OVERHEAD_ALLOCATOR, "main;/memfd:oprec-heap.so!malloc" LIBC "_int_malloc"},
    {OVERHEAD_NONE, "main;/memfd:oprec-heap.so!syscall;k:do_syscall_64"},
    {OVERHEAD_ALLOCATOR, "main" LIBC "malloc" LIBC ";k:do_syscall_64;k:do_mmap"},
    {OVERHEAD_ALLOCATOR, "main;realloc;__memcpy_avx_unaligned"},
    {OVERHEAD_ALLOCATOR, "main;/usr/lib/libjemalloc.so.2!"},
    {OVERHEAD_FAULTS, "main" LIBC "malloc;k:asm_exc_page_fault;k:clear_page_erms"},
    {OVERHEAD_EXCEPTIONS, "main;__cxa_throw;/usr/lib/libgcc_s.so.1!;/usr/lib/ld-linux.so.2!"},
    {OVERHEAD_NONE, "main" LIBC "backtrace;/usr/lib/libgcc_s.so.1!_Unwind_Find_FDE"},
    {OVERHEAD_LOADER, "main" LIBC "dlopen;/usr/lib/ld-linux.so.2!"},
    {OVERHEAD_NONE, "main" LIBC "dlopen;/usr/lib/ld-linux.so.2!;/srv/plugin.so!set_up"},
    {OVERHEAD_NONE, "main;/usr/lib/ld-linux.so.2!__tls_get_addr"},
    {OVERHEAD_SPINNING, "main" LIBC "sched_yield;k:do_sched_yield"},
    {OVERHEAD_SPINNING, "main" GOMP "GOMP_parallel" GOMP},
    {OVERHEAD_NONE, "main" GOMP "GOMP_parallel" GOMP ";/usr/lib/libblas.so.3!dgemm"},
    {OVERHEAD_COLLECTOR, "main.f;runtime.mallocgc;runtime.gcAssistAlloc;runtime.procyield.abi0"},
    {OVERHEAD_ALLOCATOR, "main.f;runtime.mallocgc;runtime.lock2;runtime.procyield.abi0"},

    {OVERHEAD_NONE, "main" PYTHON SCRIPT "collect" PYTHON},
    {OVERHEAD_NONE, "main" PYTHON SCRIPT "free" PYTHON},
    {OVERHEAD_NONE, "main" PYTHON SCRIPT "f" PYTHON "PyObject_Malloc"},
    {OVERHEAD_COLLECTOR, "main" PYTHON SCRIPT "f" PYTHON "gc_collect_main" LIBC "free"},
    {OVERHEAD_NONE, "main" PYTHON SCRIPT "f" PYTHON "gc_collect_main" SCRIPT "__del__" PYTHON},
    {OVERHEAD_COLLECTOR, "main" PYTHON SCRIPT "f" PYTHON "_PyObject_GC_New" PYTHON PYTHON},
    {OVERHEAD_NONE, "main" PYTHON SCRIPT "f" PYTHON "_PyObject_GC_New" PYTHON},
    {OVERHEAD_IMPORTS,
     "main" PYTHON SCRIPT "<module>" IMPORTLIB "_load" THREADING "<module>" PYTHON},
    {OVERHEAD_NONE, "main" PYTHON IMPORTLIB "_load" SCRIPT "<module>" PYTHON},
    {OVERHEAD_NONE, "main" PYTHON SCRIPT "build" IMPORTLIB "_call_with_frames_removed" PYTHON},

    {OVERHEAD_NONE, "main" JS "Module._load node:internal/modules/cjs/loader:1:1" NODE},
    {OVERHEAD_IMPORTS, "main" JS "require node:internal/modules/helpers:1:1" NODE
                       "v8::internal::Parser::ParseProgram()"},
    {OVERHEAD_COMPILER, "main" NODE "v8::internal::compiler::Scheduler::Run()" LIBC "malloc"},
    {OVERHEAD_COMPILER, "main" JVM "CompileBroker::compiler_thread_loop()" JVM},
    {OVERHEAD_IMPORTS, "main" JAVA "java.lang.ClassLoader.loadClass" JVM},
    {OVERHEAD_NONE, "main" JAVA "java.lang.ClassLoader.loadClass" JAVA "App.<clinit>"},
};

TEST(an_overhead_ends_at_the_users_own_code)
{
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        struct loading loading;
        begin(&loading, (struct load_options){.keep = KEEP_WHOLE | KEEP_LEAVES});
        forge_samples(&loading.forge, samples[i].stack, 1);
        add_wait(&loading.forge, samples[i].stack, WAIT_IO, 1);
        AUTO(overheads_free) struct overheads overheads = {loader_profile(loading.loader)};
        enum overhead found = overhead_of_sum(&overheads, 0);
        if (found != samples[i].overhead)
            fail_msg("%d, not %d: %s", found, samples[i].overhead, samples[i].stack);
        assert_int_equal(overhead_of_sum(&overheads, 1), OVERHEAD_NONE);
        end(&loading);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_has_one_kind_however_it_is_loaded),
        cmocka_unit_test(waits_that_look_alike_keep_their_kinds),
        cmocka_unit_test(a_safepoint_goes_by_what_its_process_asked_for),
        cmocka_unit_test(an_overhead_ends_at_the_users_own_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
