libreport_a_SOURCES += \
	%D%/demangle.c %D%/demangle.h \
	%D%/libbfd.c \
	%D%/locate.c \
	%D%/private.h \
	%D%/debuginfod.c \
	%D%/mine.c %D%/mine.h \
	%D%/name_parts.c %D%/name_parts.h \
	%D%/paths.c %D%/paths.h \
	%D%/origin.c %D%/origin.h \
	%D%/runtimes.c \
	%D%/short_names.c %D%/short_names.h \
	%D%/shorten.c %D%/shorten.h \
	%D%/source/archived.c %D%/source/archived.h \
	%D%/source/disassemble.c %D%/source/disassemble.h \
	%D%/source/inline_names.c %D%/source/inline_names.h \
	%D%/source/lines.c %D%/source/lines.h \
	%D%/source/path.c %D%/source/path.h \
	%D%/source/sections.c %D%/source/sections.h \
	%D%/source/source.c %D%/source/source.h \
	%D%/symbols.c %D%/symbols.h \
	%D%/warnings.c

unit_tests += tests/unit/code_test
unit_tests += tests/unit/demangle_test
unit_tests += tests/unit/mine_test
tests_unit_mine_test_SOURCES = tests/unit/mine_test.c tests/unit/forge.c tests/unit/forge.h
unit_tests += tests/unit/short_names_test
