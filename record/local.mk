bin_PROGRAMS += oprec
oprec_SOURCES = %D%/main.c
oprec_LDADD = $(RECORD_LIBS)
oprec_DEPENDENCIES = librecord.a libevents.a libsample.a

dist_pkgdata_DATA += %D%/oprec.service

librecord_a_SOURCES += \
	%D%/attach.c %D%/attach.h \
	%D%/audit.c %D%/audit.h \
	%D%/command.c %D%/command.h \
	%D%/converter.c %D%/converter.h \
	%D%/samplers.c %D%/samplers.h \
	%D%/drain.c %D%/drain.h \
	%D%/header.c %D%/header.h \
	%D%/meter.c %D%/meter.h \
	%D%/options.c %D%/options.h \
	%D%/output.c %D%/output.h \
	%D%/process.c %D%/process.h \
	%D%/procfs.c %D%/procfs.h \
	%D%/reminder.h \
	%D%/ring.c %D%/ring.h \
	%D%/rotation.c %D%/rotation.h \
	%D%/session.c %D%/session.h \
	%D%/setup.c %D%/setup.h \
	%D%/summary.c %D%/summary.h \
	%D%/target.c %D%/target.h
unit_tests += tests/unit/ring_test
dist_man_MANS += man/oprec.1
