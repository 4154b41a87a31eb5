AM_CPPFLAGS = -include config.h -I$(top_srcdir) -I$(top_builddir)
AM_CFLAGS = -std=gnu11 -Wall -Wextra -Wno-missing-field-initializers -pthread
AM_LDFLAGS = -Wl,--as-needed
ARFLAGS = cr

# Each folder's fragment adds its sources to one of these.
noinst_LIBRARIES = libsample.a libevents.a librecord.a libreport.a
libsample_a_SOURCES =
libevents_a_SOURCES =
librecord_a_SOURCES =
libreport_a_SOURCES =
nodist_librecord_a_SOURCES =
nodist_libreport_a_SOURCES =

SAMPLE_LIBS = libsample.a $(DW_LIBS) $(ELF_LIBS) $(LZMA_LIBS) $(ZSTD_LIBS) $(DEFLATE_LIBS) \
	$(ZLIB_LIBS) -lm
RECORD_LIBS = librecord.a libevents.a $(SAMPLE_LIBS) $(PFM_LIBS) $(POPT_LIBS) $(JANSSON_LIBS) \
	$(BPF_LIBS)
REPORT_LIBS = libreport.a $(SAMPLE_LIBS) $(OPCODES_LIBS) $(BFD_LIBS) $(IBERTY_LIBS) \
	$(POPT_LIBS) $(JANSSON_LIBS) $(PROTOBUF_LIBS) $(CURSES_LIBS)

# Unit tests link against everything; the programs name their own libraries.
LDADD = librecord.a libevents.a $(REPORT_LIBS) $(PFM_LIBS) $(BPF_LIBS) $(CMOCKA_LIBS)

# `make static` links the same objects again. An archive does not name the libraries that it needs.
# Some archives of libelf have a crc32 of their own, which clashes unless zlib's is taken first.
STATIC_LINK = -static -s -Wl,-u,crc32 $(ZLIB_LIBS)
STATIC_LIBS = $(ELF_LIBS) $(ARCHIVE_LIBS) $(ZLIB_LIBS)
static_programs =
EXTRA_PROGRAMS = $(static_programs)

static: all
	$(MAKE) $(AM_MAKEFLAGS) $(static_programs)
.PHONY: static

bin_PROGRAMS =
unit_tests =
dist_man_MANS =
dist_pkgdata_DATA =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = README.md bootstrap docs

include libsample/base/local.mk
include libsample/format/local.mk
include libsample/proc/local.mk
include libsample/elf/local.mk
include libsample/kernel/local.mk
include libsample/runtime/local.mk
include libsample/cfi/local.mk
include libsample/unwind/local.mk
include libsample/perf/local.mk
include libsample/catalog/local.mk
include libsample/stream/local.mk
include libsample/import/local.mk
include events/local.mk
include record/local.mk
include record/source/bpf/local.mk
include record/source/heap/local.mk
include record/source/tracer/local.mk
include record/source/spans/local.mk
include record/source/resident/local.mk
include report/cli/local.mk
include report/symbols/local.mk
include report/model/local.mk
include report/query/local.mk
include report/view/local.mk
include report/out/text/local.mk
include report/out/data/local.mk
include report/out/data/feedback/local.mk
include report/out/data/viewers/local.mk
include report/out/page/local.mk
include report/tui/local.mk
include contrib/local.mk
include tests/local.mk
include tests/guests/local.mk
