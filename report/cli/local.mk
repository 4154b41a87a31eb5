libreport_a_SOURCES += \
	%D%/arguments.c %D%/arguments.h \
	%D%/destination.c %D%/destination.h \
	%D%/option_table.c %D%/option_table.h \
	%D%/options.c %D%/options.h \
	%D%/outputs.c %D%/outputs.h \
	%D%/pager.c %D%/pager.h \
	%D%/reports.c %D%/reports.h \
	%D%/validate.c \
	%D%/values.c

libsample_a_SOURCES += libsample/format/guard.c libsample/format/guard.h

bin_PROGRAMS += oprep
oprep_SOURCES = %D%/main.c
oprep_LDADD = $(REPORT_LIBS)
oprep_DEPENDENCIES = libreport.a libsample.a

static_programs += static/oprep
static_oprep_SOURCES = $(oprep_SOURCES) %D%/no_dlopen.c
# Weak references, as in disassemble.c, take nothing from an archive.
static_oprep_LDFLAGS = $(STATIC_LINK) -Wl,--wrap=dlopen,-u,disassembler,-u,init_disassemble_info
static_oprep_LDADD = $(oprep_LDADD) $(STATIC_LIBS)
static_oprep_DEPENDENCIES = $(oprep_DEPENDENCIES)

dist_man_MANS += man/oprep.1
