librecord_a_SOURCES += %D%/preloader.c

python_preload = %D%/preload/environment.c %D%/preload/library.c %D%/preload/signals.c \
	%D%/preload/channel.h %D%/preload/library.h

EXTRA_DIST += $(python_preload)
CLEANFILES += %D%/preload/library.so

# The library runs outside oprec, and is embedded in it. It takes none of oprec's CFLAGS, which may
# ask for a sanitizer.
if X86_64
%D%/preloader.$(OBJEXT): %D%/preload/library.so
endif
%D%/preload/library.so: $(python_preload) $(walks) libsample/runtime/python/layout.c
	$(AM_V_CCLD)$(MKDIR_P) %D%/preload && \
	$(CC) -D_GNU_SOURCE -I$(top_srcdir) $(AM_CFLAGS) -O2 -fPIC -fvisibility=hidden -shared \
		-Wl,-z,now,-z,relro,--build-id -o $@ $(top_srcdir)/libsample/runtime/python/layout.c \
		$(top_srcdir)/%D%/preload/*.c -ldl
