if HAVE_CMOCKA
check_PROGRAMS = $(unit_tests)
endif

units: $(check_PROGRAMS)

check-local: $(bin_PROGRAMS) $(check_PROGRAMS)
	BUILD='$(abs_top_builddir)' CC='$(CC)' $(top_srcdir)/tests/run $(check_PROGRAMS)

EXTRA_DIST += %D%/run %D%/tally %D%/unit/checker.h %D%/unit/fake_ring.h %D%/unit/unit.h \
	%D%/cli %D%/workloads %D%/data %D%/fuzz %D%/bench/run

# For tests/fuzz/run.
fuzzer: $(noinst_LIBRARIES)
	$(COMPILE) -fsanitize=fuzzer -o fuzz-$(NAME) $(srcdir)/%D%/fuzz/$(NAME).c $(LDADD)

EXTRA_PROGRAMS = %D%/bench/measure %D%/bench/replay
%C%_bench_measure_LDADD =
%C%_bench_replay_LDADD = $(RECORD_LIBS)

bench: all
	$(MAKE) $(AM_MAKEFLAGS) $(EXTRA_PROGRAMS)
	BUILD='$(abs_top_builddir)' $(top_srcdir)/%D%/bench/run $(ONLY)

CLEANFILES += tests.tap $(EXTRA_PROGRAMS)
.PHONY: bench fuzzer units
