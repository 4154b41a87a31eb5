libreport_a_SOURCES += \
	%D%/allocators.c \
	%D%/calls.c %D%/calls.h \
	%D%/filter.c \
	%D%/known.c %D%/known.h \
	%D%/lanes.c %D%/lanes.h \
	%D%/memory.c \
	%D%/no_match.c \
	%D%/overheads.c %D%/overheads.h \
	%D%/path/causes.c %D%/path/causes.h \
	%D%/path/charge.c \
	%D%/path/exits.c \
	%D%/path/index.c \
	%D%/path/natures.c \
	%D%/path/runners.c \
	%D%/path/trail.c \
	%D%/path/walk.c %D%/path/path.h %D%/path/walker.h \
	%D%/private.h \
	%D%/query.c %D%/query.h \
	%D%/select.c \
	%D%/selection.c %D%/selection.h \
	%D%/shape.c \
	%D%/spans.c \
	%D%/spelled.c \
	%D%/wait_kinds.c %D%/wait_kinds.h \
	%D%/waits.c \
	%D%/warnings.c

unit_tests += tests/unit/query_test
tests_unit_query_test_SOURCES = tests/unit/query_test.c tests/unit/forge.c tests/unit/forge.h
unit_tests += tests/unit/known_test
tests_unit_known_test_SOURCES = tests/unit/known_test.c tests/unit/forge.c tests/unit/forge.h
