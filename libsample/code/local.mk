libsample_a_SOURCES += \
	%D%/disassemble.c %D%/disassemble.h \
	%D%/lines.c %D%/lines.h \
	%D%/path.c %D%/path.h \
	%D%/sections.c %D%/sections.h

unit_tests += tests/unit/code_test
tests_unit_code_test_SOURCES = tests/unit/code_test.c
