libsample_a_SOURCES += \
	%D%/decode.c %D%/decode.h \
	%D%/encode.c %D%/encode.h \
	%D%/queue.c %D%/queue.h
