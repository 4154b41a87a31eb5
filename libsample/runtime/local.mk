libsample_a_SOURCES += \
	%D%/go.c \
	%D%/hotspot/code.c \
	%D%/hotspot/frames.c \
	%D%/hotspot/hotspot.c \
	%D%/hotspot/jvm.h \
	%D%/hotspot/memory.c \
	%D%/jit.c %D%/jit.h \
	%D%/jitdump.c \
	%D%/node.c \
	%D%/perf_map.c \
	%D%/runtime.c %D%/runtime.h
