librecord_a_SOURCES += \
	%D%/cli/baseline.c %D%/cli/baseline.h \
	%D%/cli/options.c %D%/cli/options.h \
	%D%/count/count.c %D%/count/count.h \
	%D%/count/counters.c %D%/count/counters.h \
	%D%/count/options.h \
	%D%/count/output.c %D%/count/output.h \
	%D%/count/print.c \
	%D%/count/ratios.c \
	%D%/count/report.c %D%/count/report.h \
	%D%/count/table.c %D%/count/table.h \
	%D%/count/threads.c %D%/count/threads.h \
	%D%/count/usage.c %D%/count/usage.h \
	%D%/output/output.c %D%/output/output.h \
	%D%/output/rotation.c %D%/output/rotation.h \
	%D%/pipeline/converter.c %D%/pipeline/converter.h \
	%D%/pipeline/coverage.c %D%/pipeline/coverage.h \
	%D%/pipeline/explain.c %D%/pipeline/explain.h \
	%D%/pipeline/header.c %D%/pipeline/header.h \
	%D%/pipeline/options.h \
	%D%/pipeline/session.c %D%/pipeline/session.h \
	%D%/pipeline/summary.c %D%/pipeline/summary.h \
	%D%/source/cpu_time.c \
	%D%/source/instant/frames.c %D%/source/instant/frames.h \
	%D%/source/instant/instant.c \
	%D%/source/instant/interleave.c %D%/source/instant/interleave.h \
	%D%/source/instant/roles.c %D%/source/instant/roles.h \
	%D%/source/limits.c \
	%D%/source/perf/drain.c %D%/source/perf/drain.h \
	%D%/source/perf/execs.c %D%/source/perf/execs.h \
	%D%/source/perf/multiplex.c %D%/source/perf/multiplex.h \
	%D%/source/perf/perf.c \
	%D%/source/perf/reader.c %D%/source/perf/reader.h \
	%D%/source/perf/ring.c %D%/source/perf/ring.h \
	%D%/source/perf/samplers.c %D%/source/perf/samplers.h \
	%D%/source/perf/setup.c %D%/source/perf/setup.h \
	%D%/source/queue.c %D%/source/queue.h \
	%D%/source/sleepers.c \
	%D%/source/source.c %D%/source/source.h \
	%D%/source/usage.c \
	%D%/target/command.c %D%/target/command.h \
	%D%/target/options.h \
	%D%/target/process.c %D%/target/process.h \
	%D%/target/repeat.c \
	%D%/target/runtimes.c %D%/target/runtimes.h \
	%D%/target/target.c %D%/target/target.h \
	%D%/target/timetable.c %D%/target/timetable.h \
	%D%/target/worker.c %D%/target/worker.h

bin_PROGRAMS += oprec
oprec_SOURCES = %D%/cli/main.c
oprec_LDADD = $(RECORD_LIBS)
oprec_DEPENDENCIES = librecord.a libevents.a libsample.a

static_programs += static/oprec
static_oprec_SOURCES = $(oprec_SOURCES)
static_oprec_LDFLAGS = $(STATIC_LINK)
static_oprec_LDADD = $(oprec_LDADD) $(STATIC_LIBS)
static_oprec_DEPENDENCIES = $(oprec_DEPENDENCIES)

dist_man_MANS += man/oprec.1

unit_tests += tests/unit/ring_test
unit_tests += tests/unit/count_test
unit_tests += tests/unit/coverage_test
unit_tests += tests/replay/source_test
