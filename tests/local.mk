if HAVE_CMOCKA
check_PROGRAMS = $(unit_tests)
endif

check-local: $(bin_PROGRAMS) $(check_PROGRAMS)
	BUILD='$(abs_top_builddir)' CC='$(CC)' $(top_srcdir)/tests/run $(check_PROGRAMS)

EXTRA_DIST += %D%/run %D%/tally %D%/unit/unit.h %D%/cli %D%/workloads %D%/data %D%/fuzz %D%/bench
