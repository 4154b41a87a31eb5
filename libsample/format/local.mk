libsample_a_SOURCES += \
	%D%/advice.c %D%/advice.h \
	%D%/block.c %D%/block.h \
	%D%/chunk.c %D%/chunk.h \
	%D%/coder.h \
	%D%/dump.c %D%/dump.h \
	%D%/planes.h \
	%D%/reader.c %D%/reader.h \
	%D%/record.h \
	%D%/schema.h \
	%D%/sums.c %D%/sums.h \
	%D%/tallies.h \
	%D%/unpacker.c %D%/unpacker.h \
	%D%/waits.c %D%/waits.h \
	%D%/writer.c %D%/writer.h

unit_tests += tests/unit/advice_test tests/unit/format_test tests/replay/growth_test
unit_tests += tests/unit/sums_test
dist_man_MANS += man/oprec.data.5
tests_replay_growth_test_SOURCES = tests/replay/growth_test.c tests/unit/forge.c
