libsample_a_SOURCES += \
	%D%/cgroup.c %D%/cgroup.h \
	%D%/memory.c %D%/memory.h \
	%D%/owner.c %D%/owner.h \
	%D%/proc.c %D%/proc.h \
	%D%/resident.c %D%/resident.h \
	%D%/sockets.c %D%/sockets.h \
	%D%/syscalls.c %D%/syscalls.h \
	%D%/targets.c %D%/targets.h \
	%D%/usage.h

unit_tests += tests/unit/cgroup_test tests/replay/holds_test
tests_unit_cgroup_test_SOURCES = tests/unit/cgroup_test.c tests/unit/forge.c
