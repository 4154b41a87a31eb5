libevents_a_SOURCES += \
	%D%/chain.c %D%/chain.h \
	%D%/cores.c %D%/cores.h \
	%D%/draft.c %D%/draft.h \
	%D%/explain.c \
	%D%/generic.c %D%/generic.h \
	%D%/inventory.c %D%/inventory.h \
	%D%/list.c %D%/list.h \
	%D%/modifiers.c %D%/modifiers.h \
	%D%/native.c %D%/native.h \
	%D%/nearest.c %D%/nearest.h \
	%D%/open.c %D%/open.h \
	%D%/plan.c %D%/plan.h \
	%D%/pmu.c %D%/pmu.h \
	%D%/print.c %D%/print.h \
	%D%/probe.c %D%/probe.h \
	%D%/rates.c %D%/rates.h \
	%D%/resolve.c %D%/resolve.h \
	%D%/spec.c %D%/spec.h \
	%D%/sysfs.c %D%/sysfs.h \
	%D%/tracepoint.c %D%/tracepoint.h \
	%D%/unknown.c %D%/unknown.h

unit_tests += tests/unit/event_spec_test tests/unit/event_plan_test
tests_unit_event_spec_test_SOURCES = tests/unit/event_spec_test.c
tests_unit_event_plan_test_SOURCES = tests/unit/event_plan_test.c
tests_unit_event_plan_test_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=syscall
