libsample_a_SOURCES += \
	%D%/alloc.c %D%/alloc.h \
	%D%/budget.h \
	%D%/buffer.c %D%/buffer.h \
	%D%/clock.c %D%/clock.h \
	%D%/cpulist.c %D%/cpulist.h \
	%D%/cursor.h \
	%D%/error.c %D%/error.h \
	%D%/file.c %D%/file.h \
	%D%/intern.c %D%/intern.h \
	%D%/linkage.h \
	%D%/map.c %D%/map.h \
	%D%/parse.c %D%/parse.h \
	%D%/privilege.c %D%/privilege.h \
	%D%/text.c %D%/text.h \
	%D%/vec.c %D%/vec.h

unit_tests += tests/unit/base_test
