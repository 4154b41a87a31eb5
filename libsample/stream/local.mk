libsample_a_SOURCES += \
	%D%/adopt.c \
	%D%/allocations.c \
	%D%/branches.c %D%/branches.h \
	%D%/calls.c %D%/calls.h \
	%D%/coroutines.c \
	%D%/frames.c %D%/frames.h \
	%D%/holds.c \
	%D%/ledger.c %D%/ledger.h \
	%D%/ledger_books.c \
	%D%/ledger_holders.c \
	%D%/ledger_parts.h \
	%D%/merge.c %D%/merge.h \
	%D%/offcpu.c \
	%D%/oncpu.c \
	%D%/packed.c %D%/packed.h \
	%D%/pieces.c %D%/pieces.h \
	%D%/polls.c \
	%D%/prefault.c %D%/prefault.h \
	%D%/regions.c %D%/regions.h \
	%D%/resolve.c %D%/resolve.h \
	%D%/samples.c \
	%D%/source.h \
	%D%/space.c %D%/space.h \
	%D%/spans.c \
	%D%/stand_in.c \
	%D%/state.h \
	%D%/stream.c %D%/stream.h \
	%D%/tasks.c %D%/tasks.h

unit_tests += tests/replay/stream_test tests/replay/model_test tests/replay/hardware_test
unit_tests += tests/replay/scale_test tests/replay/calls_test tests/replay/ledger_test
unit_tests += tests/replay/waits_test tests/replay/oncpu_test tests/replay/polls_test
EXTRA_DIST += tests/replay/replay.h
