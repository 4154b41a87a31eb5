librecord_a_SOURCES += \
	%D%/faults.c %D%/faults.h \
	%D%/paged.h %D%/pages.c %D%/pages.h \
	%D%/resident.c \
	%D%/settle.c \
	%D%/sizes.c %D%/sizes.h

unit_tests += tests/unit/pages_test
