libsample_a_SOURCES += \
	%D%/anonymous.c \
	%D%/catalog.c %D%/catalog.h \
	%D%/copied.c \
	%D%/files.c \
	%D%/jit_process.c %D%/jit_process.h \
	%D%/kernel.c \
	%D%/interpreted.c \
	%D%/mapped.c \
	%D%/memory_readers.c \
	%D%/moved_text.c \
	%D%/private.h
