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
nodist_libreport_a_SOURCES =

SAMPLE_LIBS = libsample.a $(OPCODES_LIBS) $(BFD_LIBS) $(IBERTY_LIBS) $(DW_LIBS) $(ELF_LIBS) \
	$(LZMA_LIBS) $(ZSTD_LIBS) $(ZLIB_LIBS) -lm
RECORD_LIBS = librecord.a libevents.a $(SAMPLE_LIBS) $(PFM_LIBS) $(POPT_LIBS) $(JANSSON_LIBS)
REPORT_LIBS = libreport.a $(SAMPLE_LIBS) $(POPT_LIBS) $(JANSSON_LIBS) $(PROTOBUF_LIBS) $(CURSES_LIBS)

# Unit tests link against everything; the programs name their own libraries.
LDADD = librecord.a libevents.a $(REPORT_LIBS) $(PFM_LIBS) $(CMOCKA_LIBS)

bin_PROGRAMS =
unit_tests =
dist_man_MANS =
dist_pkgdata_DATA =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = README.md bootstrap docs

include libsample/base/local.mk
include libsample/format/local.mk
include libsample/image/local.mk
include libsample/code/local.mk
include libsample/unwind/local.mk
include libsample/catalog/local.mk
include libsample/stream/local.mk
include libsample/import/local.mk
include events/local.mk
include record/local.mk
include record/count/local.mk
include report/local.mk
include report/symbols/local.mk
include report/source/local.mk
include report/annotate/local.mk
include report/export/local.mk
include report/page/local.mk
include report/live/local.mk
include tests/local.mk
include tests/guests/local.mk
