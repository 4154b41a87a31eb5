libreport_a_SOURCES += \
	%D%/dense_map.h \
	%D%/filter.c \
	%D%/no_match.c \
	%D%/read/events.c \
	%D%/read/hardware.c \
	%D%/hiding.c \
	%D%/input.c %D%/input.h \
	%D%/read/latency.c \
	%D%/loader.c %D%/loader.h \
	%D%/naming.c \
	%D%/profile.c %D%/profile.h \
	%D%/options.c %D%/options.h \
	%D%/read/runs.c \
	%D%/read/samples.c \
	%D%/read/spans.c \
	%D%/specs.c %D%/specs.h \
	%D%/state.h \
	%D%/read/tables.c \
	%D%/waits.c \
	%D%/warnings.c

unit_tests += tests/unit/report_test
tests_unit_report_test_SOURCES = tests/unit/report_test.c tests/unit/forge.c tests/unit/forge.h
unit_tests += tests/unit/honesty_test
tests_unit_honesty_test_SOURCES = tests/unit/honesty_test.c tests/unit/forge.c tests/unit/forge.h
unit_tests += tests/unit/wall_test
tests_unit_wall_test_SOURCES = tests/unit/wall_test.c tests/unit/forge.c tests/unit/forge.h
