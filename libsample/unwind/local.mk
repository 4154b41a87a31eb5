libsample_a_SOURCES += \
	%D%/abi.c %D%/abi.h \
	%D%/calls.c \
	%D%/cfi.c %D%/cfi.h \
	%D%/expression.c \
	%D%/leb.h \
	%D%/program.c \
	%D%/rule.c %D%/rule.h \
	%D%/state.c %D%/state.h \
	%D%/stub.c \
	%D%/table.c %D%/table.h \
	%D%/unwind.h \
	%D%/walk.c

unit_tests += tests/unit/unwind_test tests/unit/unwind_oracle_test
tests_unit_unwind_test_SOURCES = tests/unit/unwind_test.c
tests_unit_unwind_oracle_test_SOURCES = \
	tests/unit/unwind_oracle_test.c tests/unit/tracee.c tests/unit/tracee.h
