libreport_a_SOURCES += \
	%D%/archived.c %D%/archived.h \
	%D%/source.c %D%/source.h
