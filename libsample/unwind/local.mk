libsample_a_SOURCES += %D%/unwind.h
