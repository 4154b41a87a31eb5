libsample_a_SOURCES += \
	%D%/go/go.c \
	%D%/go/goroutine.c %D%/go/goroutine.h \
	%D%/go/table.c %D%/go/table.h \
	%D%/hotspot/arm.c \
	%D%/hotspot/chunks.c \
	%D%/hotspot/code.c \
	%D%/hotspot/frames.c %D%/hotspot/frames.h \
	%D%/hotspot/frees.c \
	%D%/hotspot/hotspot.c \
	%D%/hotspot/interpreter.c \
	%D%/hotspot/jvm.h \
	%D%/hotspot/memory.c \
	%D%/hotspot/methods.c \
	%D%/hotspot/scopes.c \
	%D%/hotspot/virtual.c %D%/hotspot/virtual.h \
	%D%/hotspot/x86.c \
	%D%/instant/captures.c %D%/instant/captures.h \
	%D%/instant/interpreter.h \
	%D%/instant/pairing.c %D%/instant/pairing.h \
	%D%/jit.c %D%/jit.h \
	%D%/jitdump.c \
	%D%/perf_map.c \
	%D%/python/code.c %D%/python/code.h \
	%D%/python/image.c %D%/python/image.h \
	%D%/python/layout.c \
	%D%/python/lines.c %D%/python/lines.h \
	%D%/python/outside.c %D%/python/outside.h \
	%D%/python/python.c \
	%D%/runtime.c %D%/runtime.h \
	%D%/v8/builtins.c \
	%D%/v8/code.c \
	%D%/v8/frames.c \
	%D%/v8/functions.c \
	%D%/v8/heap.c %D%/v8/heap.h \
	%D%/v8/isolates.c \
	%D%/v8/layout.c %D%/v8/layout.h \
	%D%/v8/leaf.c \
	%D%/v8/sites.c \
	%D%/v8/v8.c %D%/v8/v8.h \
	%D%/v8/wasm.c \
	$(walks)

# These are also compiled to run outside oprec, at the instant of a sample.
walks = %D%/ids.h %D%/instant/messages.h \
	%D%/python/layout.h %D%/python/messages.h %D%/python/walk.h \
	%D%/python/walk_code.h %D%/python/walk_state.h %D%/python/walk_threads.h

unit_tests += tests/unit/jit_test tests/unit/pairing_test tests/unit/python_test tests/unit/v8_test
EXTRA_DIST += tests/fetch-runtimes
