libsample_a_SOURCES += \
	%D%/folded.c \
	%D%/import.h \
	%D%/input.c %D%/input.h \
	%D%/perf.c %D%/perf.h \
	%D%/perf_header.c \
	%D%/perf_records.c \
	%D%/perf_run.c

unit_tests += tests/unit/import_test
tests_unit_import_test_SOURCES = tests/unit/import_test.c
