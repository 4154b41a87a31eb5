librecord_a_SOURCES += \
	%D%/births.c %D%/births.h \
	%D%/count.c %D%/count.h \
	%D%/counters.c %D%/counters.h \
	%D%/outlet.c %D%/outlet.h \
	%D%/exits.c %D%/exits.h \
	%D%/mailbox.c %D%/mailbox.h \
	%D%/print.c \
	%D%/ratios.c %D%/ratios.h \
	%D%/sheet.c %D%/sheet.h \
	%D%/table.c %D%/table.h

unit_tests += tests/unit/count_test
tests_unit_count_test_SOURCES = tests/unit/count_test.c
