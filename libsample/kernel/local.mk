libsample_a_SOURCES += \
	%D%/kallsyms.c \
	%D%/kernel.c %D%/kernel.h \
	%D%/bpf_lookup.c
