libreport_a_SOURCES += \
	report/out/report.h \
	%D%/annotate.c \
	%D%/copies.c \
	%D%/header.c \
	%D%/layout.c %D%/layout.h \
	%D%/margin.c %D%/margin.h \
	%D%/screen.c \
	%D%/table.c
