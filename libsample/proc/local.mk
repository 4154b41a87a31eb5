libsample_a_SOURCES += \
	%D%/memory.c %D%/memory.h \
	%D%/owner.c %D%/owner.h \
	%D%/proc.c %D%/proc.h \
	%D%/syscalls.c %D%/syscalls.h
