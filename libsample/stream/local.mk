libsample_a_SOURCES += \
	%D%/ahead.c %D%/ahead.h \
	%D%/commands.c %D%/commands.h \
	%D%/decode.c %D%/decode.h \
	%D%/frames.c %D%/frames.h \
	%D%/offcpu.c \
	%D%/order.c %D%/order.h \
	%D%/resolve.c %D%/resolve.h \
	%D%/samples.c \
	%D%/space.c %D%/space.h \
	%D%/state.h \
	%D%/stream.c %D%/stream.h \
	%D%/tasks.c %D%/tasks.h
unit_tests += tests/unit/stream_test
