libsample_a_SOURCES += \
	%D%/folded.c \
	%D%/import.h \
	%D%/input.c %D%/input.h \
	%D%/perf.c %D%/perf.h \
	%D%/perf_header.c \
	%D%/perf_records.c \
	%D%/perf_run.c
