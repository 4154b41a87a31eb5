libreport_a_SOURCES += \
	%D%/demangle.c %D%/demangle.h \
	%D%/locate.c \
	%D%/private.h \
	%D%/servers.c %D%/servers.h \
	%D%/shorten.c \
	%D%/symbols.c %D%/symbols.h \
	%D%/warnings.c
