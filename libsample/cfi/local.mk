libsample_a_SOURCES += \
	%D%/cfi.c %D%/cfi.h \
	%D%/leb.h \
	%D%/program.c \
	%D%/rule.c %D%/rule.h \
	%D%/runtime_tables.h
