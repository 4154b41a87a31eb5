libreport_a_SOURCES += %D%/browser.h

if HAVE_CURSES
libreport_a_SOURCES += \
	%D%/browser.c %D%/draw.c %D%/navigation.c %D%/screen.h \
	%D%/feed.c %D%/feed.h \
	%D%/list.c %D%/list.h \
	%D%/subset.c %D%/subset.h \
	%D%/terminal.c %D%/terminal.h \
	%D%/screens/axis.c %D%/screens/axis.h \
	%D%/screens/chart.c %D%/screens/chart.h \
	%D%/screens/code.c %D%/screens/code_rows.c %D%/screens/code_rows.h \
	%D%/screens/flame.c \
	%D%/screens/functions.c \
	%D%/screens/memory.c \
	%D%/screens/nodes.c %D%/screens/nodes.h \
	%D%/screens/notes.c \
	%D%/screens/table.c \
	%D%/screens/tasks.c \
	%D%/screens/timeline.c \
	%D%/screens/tree.c \
	%D%/screens/why.c
else
libreport_a_SOURCES += %D%/absent.c
endif
