libreport_a_SOURCES += \
	%D%/amount.h %D%/dense_map.h %D%/trie.h \
	%D%/history.h \
	%D%/input.c %D%/input.h \
	%D%/loader.c %D%/loader.h %D%/state.h \
	%D%/memory.c %D%/memory.h \
	%D%/merge.c \
	%D%/named.c %D%/named.h \
	%D%/namesakes.c \
	%D%/naming.c \
	%D%/options.c %D%/options.h \
	%D%/places.c %D%/places.h \
	%D%/profile.c %D%/profile.h \
	%D%/specs.c %D%/specs.h \
	%D%/timed.c %D%/timed.h \
	%D%/read/events.c \
	%D%/read/hardware.c \
	%D%/read/history.c \
	%D%/read/lives.c \
	%D%/read/idle.c \
	%D%/read/latency.c \
	%D%/read/memory.c \
	%D%/read/memory_merge.c \
	%D%/read/runs.c \
	%D%/read/samples.c \
	%D%/read/spans.c \
	%D%/read/tables.c \
	%D%/read/waits.c

unit_tests += tests/unit/report_test
tests_unit_report_test_SOURCES = tests/unit/report_test.c tests/unit/forge.c tests/unit/forge.h
unit_tests += tests/unit/honesty_test
tests_unit_honesty_test_SOURCES = tests/unit/honesty_test.c tests/unit/forge.c tests/unit/forge.h
unit_tests += tests/unit/wall_test
tests_unit_wall_test_SOURCES = tests/unit/wall_test.c tests/unit/forge.c tests/unit/forge.h
unit_tests += tests/unit/identity_test
tests_unit_identity_test_SOURCES = tests/unit/identity_test.c tests/unit/forge.c tests/unit/forge.h
