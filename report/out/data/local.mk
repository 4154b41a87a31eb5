libreport_a_SOURCES += \
	%D%/archive.c %D%/archive.h \
	%D%/csv.c \
	%D%/embed.c %D%/embed.h \
	%D%/folded.c \
	%D%/json.c %D%/json.h \
	%D%/jsonl.c \
	%D%/markdown.c \
	%D%/pprof.c \
	%D%/pprof_tables.c %D%/pprof_tables.h

pprof_generated = %D%/pprof.pb-c.c %D%/pprof.pb-c.h
nodist_libreport_a_SOURCES += $(pprof_generated)
BUILT_SOURCES += $(pprof_generated)
CLEANFILES += $(pprof_generated)
EXTRA_DIST += %D%/pprof.proto

%D%/pprof.pb-c.c: %D%/pprof.proto
	$(AM_V_GEN)cd $(top_srcdir) && $(PROTOC_C) --c_out='$(abs_top_builddir)' %D%/pprof.proto
%D%/pprof.pb-c.h: %D%/pprof.pb-c.c
	@test -f $@ || { rm -f %D%/pprof.pb-c.c && $(MAKE) $(AM_MAKEFLAGS) %D%/pprof.pb-c.c; }
