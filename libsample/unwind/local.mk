libsample_a_SOURCES += \
	%D%/abi.c %D%/abi.h \
	%D%/cfi.c %D%/cfi.h \
	%D%/expression.c \
	%D%/leb.h \
	%D%/program.c \
	%D%/rule.c %D%/rule.h \
	%D%/state.c %D%/state.h \
	%D%/stub.c \
	%D%/table.c %D%/table.h \
	%D%/unwind.h \
	%D%/walk.c
