libreport_a_SOURCES += \
	report/out/report.h \
	%D%/annotate.c \
	%D%/callgraph.c \
	%D%/columns.c %D%/columns.h \
	%D%/copies.c %D%/copies.h \
	%D%/diff.c \
	%D%/margin.c %D%/margin.h \
	%D%/hardware.c \
	%D%/header.c \
	%D%/processes.c \
	%D%/waits.c \
	%D%/table.c \
	%D%/tree.c
