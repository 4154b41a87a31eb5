librecord_a_SOURCES += \
	%D%/clocks.c \
	%D%/cpu/arm64.c \
	%D%/cpu/registers.c %D%/cpu/registers.h \
	%D%/cpu/x86_64.c \
	%D%/debuggers.c \
	%D%/loan.c \
	%D%/lockstep.c \
	%D%/mappings.c \
	%D%/plan.c \
	%D%/privileged.c \
	%D%/programs.c \
	%D%/redo.c \
	%D%/rounds.c \
	%D%/sample.c \
	%D%/stops.c \
	%D%/timers.c \
	%D%/tracees.c \
	%D%/tracer.c %D%/tracer.h
