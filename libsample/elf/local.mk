libsample_a_SOURCES += \
	%D%/binary.c %D%/binary.h \
	%D%/compressed.c \
	%D%/contents.c %D%/contents.h \
	%D%/descriptors.c \
	%D%/ehframe.c %D%/ehframe.h \
	%D%/folding.c \
	%D%/function.c %D%/function.h \
	%D%/identity.c \
	%D%/loaded.c %D%/loaded.h \
	%D%/plt.c %D%/plt.h \
	%D%/private.h \
	%D%/ranges.c %D%/ranges.h \
	%D%/search.c %D%/search.h \
	%D%/symbol.h \
	%D%/symtab.c %D%/symtab.h
