libevents_a_SOURCES += \
	%D%/list/list.c %D%/list/list.h \
	%D%/names/cores.c %D%/names/cores.h \
	%D%/names/generic.c %D%/names/generic.h \
	%D%/names/inventory.c %D%/names/inventory.h \
	%D%/names/native.c %D%/names/native.h \
	%D%/names/nearest.c \
	%D%/names/pmu.c %D%/names/pmu.h \
	%D%/names/resolve.c %D%/names/resolve.h \
	%D%/names/sysfs.c %D%/names/sysfs.h \
	%D%/names/tracepoint.c %D%/names/tracepoint.h \
	%D%/names/unknown.c \
	%D%/open/attrs.c %D%/open/attrs.h \
	%D%/open/explain.c \
	%D%/open/fallback.c %D%/open/fallback.h \
	%D%/open/open.c %D%/open/open.h \
	%D%/open/plan.c %D%/open/plan.h \
	%D%/open/print.c \
	%D%/open/probe.c %D%/open/probe.h \
	%D%/open/rates.c %D%/open/rates.h \
	%D%/spec/modifiers.c %D%/spec/modifiers.h \
	%D%/spec/spec.c %D%/spec/spec.h

unit_tests += tests/unit/event_spec_test
unit_tests += tests/unit/event_plan_test
tests_unit_event_plan_test_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=syscall
