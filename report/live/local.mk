libreport_a_SOURCES += %D%/live.h

if HAVE_CURSES
libreport_a_SOURCES += \
	%D%/board.c %D%/board.h \
	%D%/draw.c %D%/keys.c %D%/terminal.c %D%/screen.h \
	%D%/feed.c %D%/feed.h \
	%D%/live.c \
	%D%/snapshot.c %D%/snapshot.h
else
libreport_a_SOURCES += %D%/absent.c
endif
