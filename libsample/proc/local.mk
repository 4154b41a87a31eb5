libsample_a_SOURCES += \
	%D%/cgroup.c %D%/cgroup.h \
	%D%/memory.c %D%/memory.h \
	%D%/owner.c %D%/owner.h \
	%D%/proc.c %D%/proc.h \
	%D%/syscalls.c %D%/syscalls.h \
	%D%/usage.h
