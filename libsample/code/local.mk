libsample_a_SOURCES += %D%/disassemble.h %D%/lines.h
