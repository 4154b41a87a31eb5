librecord_a_SOURCES += \
	%D%/files.c %D%/files.h \
	%D%/heap.c \
	%D%/keeper.c %D%/keeper.h \
	%D%/program.c \
	%D%/reader.c %D%/reader.h \
	%D%/unseen.c %D%/unseen.h

heap_library_sources = \
	%D%/library/allocators.c \
	%D%/library/children.c \
	%D%/library/code.c \
	%D%/library/hooks.h \
	%D%/library/launch.c \
	%D%/library/live.c \
	%D%/library/malloc.c \
	%D%/library/mappings.c \
	%D%/library/pace.c \
	%D%/library/private.h \
	%D%/library/python.c \
	%D%/library/python.h \
	%D%/library/python_frames.c \
	%D%/library/python_objects.c \
	%D%/library/repeats.c \
	%D%/library/sample.c \
	%D%/library/sandbox.c \
	%D%/library/shapes.h \
	%D%/library/start.c \
	%D%/program.c %D%/program.h \
	%D%/shared.h \
	%D%/system.h \
	%D%/texts.h \
	%D%/writer.h

# It shares these with oprec.
heap_library_borrowed = \
	libsample/base/map.h \
	libsample/runtime/instant/messages.h \
	libsample/runtime/python/layout.c \
	libsample/runtime/python/layout.h \
	libsample/runtime/python/messages.h \
	libsample/runtime/python/walk.h \
	libsample/runtime/python/walk_code.h \
	libsample/runtime/python/walk_state.h \
	libsample/runtime/python/walk_threads.h

EXTRA_DIST += $(heap_library_sources) %D%/library/layout.ld
CLEANFILES += %D%/library.so

# The library is embedded in oprec, and takes none of its flags, which may ask for sanitizers. It is
# not linked to the C library, so that its symbols have no versions and an older one will do.
%D%/files.$(OBJEXT): %D%/library.so
%D%/library.so: $(heap_library_sources) $(heap_library_borrowed) %D%/library/layout.ld
	$(AM_V_CCLD)$(MKDIR_P) %D% && sources= && \
	for file in $(heap_library_sources) $(heap_library_borrowed); do \
		case $$file in *.c) sources="$$sources $(top_srcdir)/$$file";; esac; \
	done && \
	if $(CC) -E -dM $(top_srcdir)/%D%/system.h | grep 'HAS_HEAP_LIBRARY 1' >/dev/null; then \
		$(CC) -std=gnu11 -O2 -Wall -Wextra -Wno-missing-field-initializers -D_GNU_SOURCE -U_FORTIFY_SOURCE \
			-I$(top_srcdir) -fPIC -fvisibility=hidden -ffreestanding -fno-stack-protector \
			-fasynchronous-unwind-tables -shared -nostdlib -o $@ $$sources \
			-Wl,-z,initfirst,-z,now,-z,noexecstack,--build-id,-T,$(top_srcdir)/%D%/library/layout.ld \
			-lgcc; \
	else : >$@; fi

unit_tests += tests/unit/heap_program_test tests/unit/heap_ring_test
