libreport_a_SOURCES += \
	%D%/annotate.c %D%/annotate.h \
	%D%/annotator.c %D%/annotator.h \
	%D%/assembly.c \
	%D%/copies.c %D%/copies.h \
	%D%/excerpt.c \
	%D%/files.c %D%/files.h \
	%D%/gutter.c %D%/gutter.h \
	%D%/listing.h
