libsample_a_SOURCES += %D%/import.h
