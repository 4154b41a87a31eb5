libsample_a_SOURCES += \
	%D%/abi.c %D%/abi.h \
	%D%/chain.c \
	%D%/code.h \
	%D%/expression.c \
	%D%/flat.c %D%/flat.h \
	%D%/flow.c %D%/flow.h \
	%D%/host.c \
	%D%/leaving.c \
	%D%/no_rules.c \
	%D%/ppc_kernel.c %D%/ppc_kernel.h \
	%D%/roots.c \
	%D%/state.c %D%/state.h \
	%D%/stub.c \
	%D%/table.c %D%/table.h \
	%D%/thunk.c \
	%D%/transfer.c %D%/transfer.h \
	%D%/unwind.h \
	%D%/walk.c %D%/walk.h \
	%D%/x86.c %D%/x86.h

unit_tests += tests/unit/unwind_ppc_test
unit_tests += tests/unit/unwind_test
unit_tests += tests/unit/unwind_oracle_test
tests_unit_unwind_oracle_test_SOURCES = tests/unit/unwind_oracle_test.c tests/unit/tracee.c tests/unit/tracee.h
