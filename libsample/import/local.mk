libsample_a_SOURCES += \
	%D%/folded.c \
	%D%/script.c %D%/script.h %D%/script_line.c %D%/script_line.h \
	%D%/script_names.c %D%/script_names.h %D%/script_run.c %D%/script_run.h \
	%D%/import.h \
	%D%/input.c %D%/input.h \
	%D%/perf.c %D%/perf.h \
	%D%/perf_deferred.c %D%/perf_deferred.h \
	%D%/perf_header.c \
	%D%/perf_records.c \
	%D%/perf_run.c

unit_tests += tests/replay/import_test
