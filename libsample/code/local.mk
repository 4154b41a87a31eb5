libsample_a_SOURCES += \
	%D%/disassemble.c %D%/disassemble.h \
	%D%/lines.c %D%/lines.h \
	%D%/path.c %D%/path.h \
	%D%/sections.c %D%/sections.h \
	%D%/spans.c %D%/spans.h
