libsample_a_SOURCES += \
	%D%/advice.c %D%/advice.h \
	%D%/chunk.c %D%/chunk.h \
	%D%/coder.h \
	%D%/dump.c %D%/dump.h \
	%D%/planes.h \
	%D%/reader.c %D%/reader.h \
	%D%/record.h \
	%D%/schema.h \
	%D%/writer.c %D%/writer.h
unit_tests += tests/unit/format_test
dist_man_MANS += man/oprec.data.5
