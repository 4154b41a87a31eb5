librecord_a_SOURCES += \
	%D%/functions.c %D%/functions.h \
	%D%/marks.c %D%/marks.h \
	%D%/programs.c %D%/programs.h \
	%D%/sites.c %D%/sites.h \
	%D%/spans.c \
	%D%/uprobes.c %D%/uprobes.h

include_HEADERS = %D%/oprec.h

unit_tests += tests/unit/marks_test
