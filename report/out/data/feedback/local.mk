libreport_a_SOURCES += \
	%D%/bolt.c %D%/gmon.c %D%/llvm.c %D%/order.c \
	%D%/program.c %D%/program.h
