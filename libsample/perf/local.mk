libsample_a_SOURCES += %D%/decode.c %D%/decode.h
