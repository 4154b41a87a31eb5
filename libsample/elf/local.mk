libsample_a_SOURCES += \
	%D%/binary.c %D%/binary.h \
	%D%/ehframe.c %D%/ehframe.h \
	%D%/function.c %D%/function.h \
	%D%/identity.c \
	%D%/jit.c %D%/jit.h \
	%D%/kallsyms.c \
	%D%/kernel.c %D%/kernel.h \
	%D%/kernel_namer.c \
	%D%/minidebug.c \
	%D%/plt.c %D%/plt.h \
	%D%/private.h \
	%D%/ranges.c %D%/ranges.h \
	%D%/runtime.c %D%/runtime.h \
	%D%/search.c %D%/search.h \
	%D%/symtab.c %D%/symtab.h \
	%D%/synthetic.c %D%/synthetic.h \
	%D%/vmlinux.c %D%/vmlinux.h
