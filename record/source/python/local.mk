libsample_a_SOURCES += \
	libsample/runtime/python/captures.c libsample/runtime/python/captures.h \
	libsample/runtime/python/image.c libsample/runtime/python/image.h \
	libsample/runtime/python/layout.c \
	libsample/runtime/python/lines.c libsample/runtime/python/lines.h \
	libsample/runtime/python/outside.c libsample/runtime/python/outside.h \
	$(python_walk)

librecord_a_SOURCES += \
	record/source/bpf/loader.c record/source/bpf/python.h \
	%D%/merge.c %D%/merge.h \
	%D%/preloader.c %D%/reader.h \
	%D%/process.c %D%/process.h \
	%D%/python.c %D%/python.h \
	record/target/runtimes.c record/target/runtimes.h \
	record/target/runtimes_node.c

unit_tests += tests/unit/python_test

python_walk = libsample/runtime/python/layout.h libsample/runtime/python/messages.h \
	libsample/runtime/python/walk.h
python_preload = %D%/preload/environment.c %D%/preload/library.c %D%/preload/signals.c \
	%D%/preload/channel.h %D%/preload/library.h

EXTRA_DIST += $(python_preload) record/source/bpf/python.bpf.c tests/fetch-runtimes
CLEANFILES += %D%/preload/library.so record/source/bpf/python.bpf.o

# Both of these run outside oprec, and are embedded in it. They take none of its CFLAGS, which may
# ask for a sanitizer.
if X86_64
%D%/preloader.$(OBJEXT): %D%/preload/library.so
endif
%D%/preload/library.so: $(python_preload) $(python_walk) libsample/runtime/python/layout.c
	$(AM_V_CCLD)$(MKDIR_P) %D%/preload && \
	$(CC) -D_GNU_SOURCE -I$(top_srcdir) $(AM_CFLAGS) -O2 -fPIC -fvisibility=hidden -shared \
		-Wl,-z,now,-z,relro,--build-id -o $@ $(top_srcdir)/libsample/runtime/python/layout.c \
		$(top_srcdir)/%D%/preload/*.c -ldl

if HAVE_BPF
record/source/bpf/loader.$(OBJEXT): record/source/bpf/python.bpf.o
endif
record/source/bpf/python.bpf.o: record/source/bpf/python.bpf.c record/source/bpf/python.h $(python_walk)
	$(AM_V_GEN)$(MKDIR_P) record/source/bpf && \
	$(BPF_CC) -target bpf -ffreestanding -O2 -g -Wall -fdebug-prefix-map=$(abs_top_builddir)=. \
		-I$(top_srcdir) -idirafter "/usr/include/$$($(CC) -print-multiarch)" \
		-c -o $@ $(top_srcdir)/record/source/bpf/python.bpf.c
