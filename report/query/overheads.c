/* A stack is read from its leaf outwards, up to the first function that is the user's own. So what
 * an import or a collector calls back, such as a module's body or a finalizer, is no overhead if
 * the user wrote it. */
#include "report/query/overheads.h"

#include "report/symbols/origin.h"

#define IN_ALLOCATORS "file:*/libjemalloc*|file:*/libtcmalloc*|file:*/libmimalloc*"
#define IN_LOADER "file:*/ld-linux*|file:*/ld64.so*|file:*/ld-2.*"
#define V8 "v8::internal::"

enum role {
    SERVES,  /* it is this overhead, unless a caller is another: the collector calls free too */
    DECIDES, /* it is this overhead, whoever called */
    PASSES,  /* it is no overhead itself, and not the user's code either, wherever it is linked */
    UNNAMED_PYTHON,
    MAY_COLLECT,
    UNNAMED_OPENMP,
    OPENMP,
};

/* The first row that has the function counts. */
static const struct sign {
    struct known_functions functions;
    enum role role;
    enum overhead overhead;
} signs[] = {
    {{"file:[kernel*|file:*vmlinux*",
      "*exc_page_fault|page_fault|do_page_fault|__do_page_fault|___do_page_fault|"
      "do_user_addr_fault|do_translation_fault|do_mem_abort|handle_mm_fault|__handle_mm_fault|"
      "handle_pte_fault|do_anonymous_page|do_huge_pmd_anonymous_page|do_wp_page|wp_page_copy|"
      "do_fault|do_read_fault|do_swap_page|filemap_map_pages|lock_vma_under_rcu"},
     DECIDES,
     OVERHEAD_FAULTS},

    /* C, C++ and Rust */
    {{IN_ALLOCATORS, "*"}, SERVES, OVERHEAD_ALLOCATOR},
    {{IN_BINARIES,
      "malloc|calloc|realloc|reallocarray|free|cfree|memalign|posix_memalign|aligned_alloc|"
      "__libc_malloc*|__libc_calloc*|__libc_realloc|__libc_free|_int_malloc|_int_free*|"
      "_int_realloc|_int_memalign|malloc_consolidate|sysmalloc*|operator new*|operator delete*|"
      "je_*alloc*|je_free*|je_tcache_*|je_arena_*|_rjem_*|tc_*alloc|tc_free|tc_new*|tc_delete*|"
      "tcmalloc::*|mi_*alloc*|mi_free*|_mi_*|*__rust_*alloc*|*__rdl_*alloc*"},
     SERVES,
     OVERHEAD_ALLOCATOR},
    {{IN_LIBC, "unlink_chunk|tcache_*|systrim|heap_trim|munmap_chunk|mremap_chunk|arena_get*|"
               "alloc_slot|nontrivial_free|get_meta|enframe"},
     SERVES,
     OVERHEAD_ALLOCATOR},
    {{IN_BINARIES, "__cxa_throw|__cxa_rethrow|__cxa_*_exception|__cxa_*_catch|__gxx_personality_*|"
                   "_Unwind_RaiseException*|_Unwind_Resume*|std::rethrow_exception|rust_panic|"
                   "*rust_eh_personality|*__rust_start_panic|*std::panicking::*panic_with_hook|"
                   "runtime.gopanic|runtime.gorecover|runtime.recovery"},
     DECIDES,
     OVERHEAD_EXCEPTIONS},
    {{IN_BINARIES, "backtrace|__backtrace|_Unwind_Backtrace"}, DECIDES, OVERHEAD_NONE},
    {{IN_BINARIES, "_Unwind_*|uw_frame_state_for|uw_update_context*|uw_init_context*|"
                   "execute_cfa_program*"},
     SERVES,
     OVERHEAD_EXCEPTIONS},
    {{IN_LOADER, "*tls_get_addr*|_dl_tlsdesc_*|_dl_find_object*|_dl_*fini"}, PASSES},
    {{IN_LOADER, "*"}, SERVES, OVERHEAD_LOADER},
    {{IN_BINARIES, "dlopen|dlmopen|dlclose|dlsym|__dls3"}, SERVES, OVERHEAD_LOADER},
    {{IN_BINARIES, "*pthread_spin_lock|sched_yield|__sched_yield|*sys_sched_yield|thrd_yield|"
                   "gomp_*barrier_wait*|gomp_mutex_lock_slow|__kmp_wait_*|*kmp_flag_*::wait|"
                   "__kmp_hardware_timestamp|runtime.procyield*|runtime.osyield*|runtime.Gosched|"
                   "runtime.gosched_m|runtime.goschedImpl|SpinPause"},
     SERVES,
     OVERHEAD_SPINNING},
    {{IN_OPENMP, "?"}, UNNAMED_OPENMP},
    {{IN_OPENMP, "*"}, OPENMP},

    /* Go */
    {{IN_BINARIES, "runtime.gcBgMarkWorker*|runtime.gcDrain*|runtime.gcAssistAlloc*|"
                   "runtime.gcStart*|runtime.gcMark*|runtime.GC|runtime.bgsweep|runtime.bgscavenge|"
                   "runtime.sweepone|runtime.(*sweepLocked).sweep|runtime.scan*|runtime.markroot*|"
                   "runtime.greyobject|runtime.findObject|runtime.tryDeferToSpanScan|"
                   "runtime.wbBufFlush*|runtime.gcWriteBarrier*|gcWriteBarrier"},
     DECIDES,
     OVERHEAD_COLLECTOR},
    {{IN_BINARIES, "runtime.mallocgc*|runtime.newobject|runtime.makeslice|runtime.nextFreeFast|"
                   "runtime.heapBitsSetType|runtime.(*mcache).*|runtime.(*mcentral).*|"
                   "runtime.(*mheap).alloc*"},
     SERVES,
     OVERHEAD_ALLOCATOR},

    /* CPython. Its pool of small objects is no overhead, as every sum of two numbers uses it. */
    {{IN_CPYTHON, "collect|collect_generations|collect_with_callback|gc_collect*|_PyGC_Collect*|"
                  "PyGC_Collect|_Py_RunGC|deduce_unreachable|move_unreachable|subtract_refs|"
                  "visit_decref|visit_reachable|visit_add_to_container|mark_alive*|*_traverse"},
     DECIDES,
     OVERHEAD_COLLECTOR},
    {{IN_CPYTHON, "_PyObject_GC_New*|_PyObject_GC_Link|_PyObject_GC_*lloc|_Py_HandlePending"},
     MAY_COLLECT},
    {{IN_CPYTHON, "?"}, UNNAMED_PYTHON},
    {{IN_CPYTHON, "*PyErr_Set*|*PyErr_Format*|*PyErr_NormalizeException|*PyErr_CreateException|"
                  "PyTraceBack_Here|_PyTraceBack_FromFrame|do_raise|BaseException_*"},
     SERVES,
     OVERHEAD_EXCEPTIONS},
    /* Other functions of importlib serve more than imports: py_compile compiles with them. */
    {{"script:<frozen importlib._bootstrap*|script:*/importlib/_bootstrap*|"
      "script:<frozen zipimport>",
      "_find_*|_load*|_gcd_import|_handle_fromlist|*exec_module|*find_spec|*get_code"},
     DECIDES,
     OVERHEAD_IMPORTS},

    /* V8. Node runs its main module from Module._load and ModuleJob.run, so those tell nothing. */
    {{IN_BINARIES,
      V8 "Heap::*Garbage*|" V8 "*Collector::*|" V8 "*Sweeper::*|" V8 "*Marking::*|"
         "*" V8 "Scavenger::*|*" V8 "Scavenge*Visitor*|*" V8 "*MarkingVisitor*|" V8 "Evacuat*|" V8
         "*EvacuationJob::*|" V8 "PointersUpdatingJob::*|" V8 "MemoryAllocator::Unmapper::*"},
     DECIDES,
     OVERHEAD_COLLECTOR},
    {{IN_BINARIES, V8 "Runtime_AllocateIn*|" V8 "HeapAllocator::*|" V8 "MainAllocator::*"},
     SERVES,
     OVERHEAD_ALLOCATOR},
    {{IN_BINARIES,
      V8 "compiler::*|" V8 "maglev::*|" V8 "baseline::*|" V8 "Compiler::*|" V8 "Parser*::*|" V8
         "PreParser::*|" V8 "Scanner::*|" V8 "Deoptimizer::*|" V8
         "interpreter::BytecodeGenerator::*|" V8 "OptimizingCompile*|" V8 "wasm::*Compil*"},
     SERVES,
     OVERHEAD_COMPILER},
    {{IN_BINARIES, V8 "Isolate::Throw*|" V8 "Isolate::UnwindAndFindHandler|" V8 "ErrorUtils::*|" V8
                      "Isolate::CaptureAndSetErrorStack|" V8 "Builtin_ErrorConstructor|" V8
                      "Runtime_Throw*|" V8 "Runtime_UnwindAndFindExceptionHandler"},
     DECIDES,
     OVERHEAD_EXCEPTIONS},
    {{IN_ANY, "*equire node:internal/modules/*|Module._resolveFilename node:*|"
              "* node:internal/modules/esm/resolve:*|* node:internal/modules/esm/load:*|"
              "*Strategy node:internal/modules/esm/translators:*|"
              "* node:internal/modules/package_json_reader:*|compileSourceTextModule node:*|"
              "compileForInternalLoader node:*|node::loader::ModuleWrap::New|"
              "node::loader::ModuleWrap::Instantiate*"},
     DECIDES,
     OVERHEAD_IMPORTS},

    /* HotSpot */
    {{IN_HOTSPOT, "VM_GenCollect*|VM_Serial*|VM_Parallel*|VM_G1*|VM_Z*|VM_X*|VM_Shenandoah*|"
                  "VM_CollectFor*|ConcurrentGCThread::run|GCTaskThread::run|*GangWorker::*|"
                  "WorkerThread::run|G1ParScan*|G1CM*|G1FullGC*|G1Concurrent*|G1RemSet::*|"
                  "PSPromotionManager::*|PSScavenge::*|PSParallelCompact::*|PSCardTable::*|"
                  "ParCompactionManager::*|DefNewGeneration::co*|*MarkSweep::*|SerialFullGC::*|"
                  "ZMark*|ZRelocate*|ZBarrier*|XMark*|XBarrier*|*OopOopIterate*Dispatch*"},
     DECIDES,
     OVERHEAD_COLLECTOR},
    {{IN_HOTSPOT, "MemAllocator::*|OptoRuntime::new_*|Runtime1::new_*|InterpreterRuntime::*new*"},
     SERVES,
     OVERHEAD_ALLOCATOR},
    {{IN_HOTSPOT, "CompileBroker::*|Compile::*|Compilation::*|Phase*::*|Matcher::*|LinearScan*|"
                  "GraphBuilder::*|Parse::*|Node::*|IndexSet*|Deoptimization::*"},
     DECIDES,
     OVERHEAD_COMPILER},
    {{IN_ANY, "java.lang.Throwable.<init>|java.lang.Throwable.fillInStackTrace|"
              "java_lang_Throwable::*|OptoRuntime::handle_exception_C*|OptoRuntime::rethrow_C|"
              "InterpreterRuntime::exception_handler_for_exception|"
              "Runtime1::exception_handler_for_pc|SharedRuntime::*exception_handler_for_*"},
     DECIDES,
     OVERHEAD_EXCEPTIONS},
    {{IN_ANY, "java.lang.ClassLoader.loadClass|java.lang.ClassLoader.defineClass*|"
              "jdk.internal.loader.*.loadClass*"},
     DECIDES,
     OVERHEAD_IMPORTS},
    {{IN_HOTSPOT, "SystemDictionary::resolve_*|ClassFileParser::*|ClassVerifier::*|"
                  "InstanceKlass::link_class*"},
     SERVES,
     OVERHEAD_IMPORTS},
    {{IN_ANY, "java.lang.Thread.onSpinWait|java.lang.Thread.yield*"}, SERVES, OVERHEAD_SPINNING},

    {{IN_BINARIES, "*memcpy*|*memmove*|*memset*|*mmap*|*munmap|*mremap|*madvise|*brk|__lll_*|"
                   "runtime.*"},
     PASSES},
};
_Static_assert(COUNT_OF(signs) <= KNOWN_MOST_ROWS, "too many rows");

static enum overhead judge_stack(struct overheads *overheads, uint32_t sum)
{
    const struct profile *profile = overheads->profile;
    if (!overheads->known.rows)
        overheads->known = KNOWN_TABLE(profile, signs);
    enum overhead found = OVERHEAD_NONE;
    unsigned unnamed = 0, depth = 0;
    bool began_in_openmp = false;
    for (struct known_walk walk = {profile->sums.at[sum].whole};
         known_step(&overheads->known, &walk);) {
        depth++;
        if (!walk.rows) {
            if (frame_is_own(profile, walk.frame) &&
                !image_in_kernel(&profile->images.at[walk.frame->image].is))
                break;
            continue;
        }
        const struct sign *sign = &signs[__builtin_ctzll(walk.rows)];
        if (sign->role == DECIDES)
            return sign->overhead;
        /* A stripped CPython's collector is all that lies this deep under these functions. */
        if (sign->role == MAY_COLLECT && unnamed > 1 && found == OVERHEAD_NONE)
            return OVERHEAD_COLLECTOR;
        /* A stripped libgomp calls nothing of its own that runs for long, but for its barriers. */
        if (depth == 2 && began_in_openmp && sign->role >= UNNAMED_OPENMP)
            return OVERHEAD_SPINNING;
        began_in_openmp = depth == 1 && sign->role == UNNAMED_OPENMP;
        unnamed += sign->role == UNNAMED_PYTHON;
        found = sign->overhead ?: found;
    }
    return found;
}

/* What oprec's library calls is the program's own work. Its page faults are on oprec's ring. */
enum overhead overhead_of_sum(struct overheads *overheads, uint32_t sum)
{
    const struct profile *profile = overheads->profile;
    if (profile->contexts.at[profile->sums.at[sum].context].wait != NO_ID)
        return OVERHEAD_NONE;
    enum overhead found = judge_stack(overheads, sum);
    for (uint32_t at = profile->sums.at[sum].whole; at != NO_ID;
         at = profile->stacks.at[at].parent) {
        const struct record_image *image = &profile->images.at[profile_leaf(profile, at)->image].is;
        if (found != OVERHEAD_FAULTS || !image_in_kernel(image))
            return path_is_profiler(image->path) ? OVERHEAD_PROFILER : found;
    }
    return found;
}

void overheads_free(struct overheads *overheads)
{
    known_free(&overheads->known);
}
