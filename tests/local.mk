if HAVE_CMOCKA
c_tests = $(unit_tests)
endif
check_PROGRAMS = $(c_tests) %D%/replay/scripted
%C%_replay_scripted_SOURCES = %D%/replay/scripted.c %D%/replay/scripted_memory.c %D%/replay/scripted_memory.h
%C%_replay_scripted_LDADD = $(SAMPLE_LIBS)

units: all
	$(MAKE) $(AM_MAKEFLAGS) $(check_PROGRAMS)

check-local: $(bin_PROGRAMS) $(check_PROGRAMS)
	BUILD='$(abs_top_builddir)' CC='$(CC)' $(top_srcdir)/tests/run $(c_tests)

EXTRA_DIST += %D%/run %D%/tally %D%/fetch-runtimes %D%/common.bash %D%/unit %D%/replay %D%/live %D%/page %D%/data %D%/fuzz \
	%D%/bench/run %D%/bench/languages.bash %D%/bench/timers.bash %D%/bench/feedback %D%/bench/serve.js \
	%D%/bench/memory.bash %D%/bench/orders.py %D%/bench/objects.py %D%/bench/strings.cpp \
	%D%/bench/why %D%/bench/train.lua %D%/bench/judge.lua %D%/bench/train.sql %D%/bench/judge.sql

# Those folders come with what was built in them.
dist-hook:
	cd $(distdir) && rm -rf $(unit_tests) %D%/replay/scripted %D%/*/*.o %D%/*/.deps %D%/*/.dirstamp \
		%D%/page/node_modules

# For tests/fuzz/run.
fuzzer: $(noinst_LIBRARIES)
	$(COMPILE) -fsanitize=fuzzer -o fuzz-$(NAME) $(srcdir)/%D%/fuzz/$(NAME).c $(LDADD)

bench_programs = %D%/bench/measure %D%/bench/replay
EXTRA_PROGRAMS += $(bench_programs)
%C%_bench_measure_LDADD =
%C%_bench_replay_LDADD = $(RECORD_LIBS)

bench: all
	$(MAKE) $(AM_MAKEFLAGS) $(bench_programs)
	BUILD='$(abs_top_builddir)' $(top_srcdir)/%D%/bench/run $(ONLY)

CLEANFILES += tests.tap $(EXTRA_PROGRAMS)
.PHONY: bench fuzzer units
