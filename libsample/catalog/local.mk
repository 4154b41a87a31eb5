libsample_a_SOURCES += \
	%D%/anonymous.c \
	%D%/catalog.c %D%/catalog.h \
	%D%/copied.c \
	%D%/files.c \
	%D%/kernel.c \
	%D%/interpreted.c \
	%D%/mapped.c \
	%D%/moved_text.c \
	%D%/private.h
