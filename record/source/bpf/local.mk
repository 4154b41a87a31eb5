librecord_a_SOURCES += %D%/loader.h

EXTRA_DIST += %D%/walks.bpf.c
CLEANFILES += %D%/walks.bpf.o

# The program is embedded in oprec.
if HAVE_BPF
librecord_a_SOURCES += %D%/loader.c
%D%/loader.$(OBJEXT): %D%/walks.bpf.o
else
librecord_a_SOURCES += %D%/absent.c
endif
%D%/walks.bpf.o: %D%/walks.bpf.c $(walks)
	$(AM_V_GEN)$(MKDIR_P) %D% && sysroot=$$($(CC) -print-sysroot 2>/dev/null || :) && \
	$(BPF_CC) -target bpf -D__TARGET_ARCH_$(BPF_ARCH) -ffreestanding -O2 -g -Wall -fdebug-prefix-map=$(abs_top_builddir)=. \
		-I$(top_srcdir) --sysroot="$$sysroot" -idirafter "$$sysroot/usr/include/$$($(CC) -print-multiarch)" \
		-c -o $@ $(top_srcdir)/%D%/walks.bpf.c
