libreport_a_SOURCES += \
	%D%/annotate/annotator.c \
	%D%/annotate/assembly.c \
	%D%/annotate/excerpt.c \
	%D%/annotate/files.c %D%/annotate/files.h \
	%D%/annotate/listing.h \
	%D%/branches.c %D%/branches.h \
	%D%/callgraph.c %D%/callgraph.h \
	%D%/calltree.c %D%/calltree.h \
	%D%/command.c %D%/command.h \
	%D%/diff/costs.c \
	%D%/diff/diff.c %D%/diff/diff.h \
	%D%/diff/elapsed.c \
	%D%/groups.c %D%/groups.h \
	%D%/header.c %D%/header.h \
	%D%/diff/match.c %D%/diff/match.h \
	%D%/diff/namesakes.c \
	%D%/diff/picks.c \
	%D%/memory/accounts.c %D%/memory/accounts.h \
	%D%/memory/chart.c \
	%D%/memory/growth.c %D%/memory/growth.h \
	%D%/memory/words.c %D%/memory/words.h \
	%D%/options.h \
	%D%/rows.c %D%/rows.h \
	%D%/diff/side.c %D%/diff/side.h \
	%D%/diff/split.c \
	%D%/diff/statistics.c %D%/diff/statistics.h \
	%D%/table.c %D%/table.h \
	%D%/diff/gate.c \
	%D%/processes.c %D%/processes.h \
	%D%/stages.h \
	%D%/steps.c %D%/steps.h \
	%D%/steps/fold.c \
	%D%/steps/measure.c \
	%D%/steps/pipelines.c \
	%D%/steps/plan.h \
	%D%/steps/pools.c \
	%D%/steps/stages.c \
	%D%/walk.c %D%/walk.h \
	%D%/wording.c %D%/wording.h \
	%D%/tables/columns.c %D%/tables/columns.h \
	%D%/tables/accesses.c \
	%D%/tables/branches.c \
	%D%/tables/callgraph.c \
	%D%/tables/diff.c \
	%D%/tables/flat.c \
	%D%/tables/memory.c \
	%D%/tables/processes.c \
	%D%/tables/spans.c \
	%D%/tables/stages.c %D%/tables/stages.h \
	%D%/tables/tree.c \
	%D%/tables/wait_calls.c %D%/tables/wait_calls.h \
	%D%/tables/waits.c \
	%D%/tables/why.c \
	%D%/why/evidence.c \
	%D%/why/finding.c \
	%D%/why/groups.c \
	%D%/why/inference.c \
	%D%/why/memory.c \
	%D%/why/next.c \
	%D%/why/overlap.c \
	%D%/why/queues.c \
	%D%/why/ranking.c \
	%D%/why/server.c \
	%D%/why/shares.c \
	%D%/why/sites.c \
	%D%/why/spawning.c \
	%D%/why/stuck.c \
	%D%/why/verdict.c \
	%D%/why/words.c \
	%D%/why/why.c %D%/why/why.h %D%/why/private.h

unit_tests += tests/unit/diff_test tests/unit/diff_rates_test
tests_unit_diff_rates_test_SOURCES = tests/unit/diff_rates_test.c tests/unit/forge.c tests/unit/forge.h
tests_unit_diff_test_SOURCES = tests/unit/diff_test.c tests/unit/forge.c tests/unit/forge.h
unit_tests += tests/replay/views_test
tests_replay_views_test_SOURCES = tests/replay/views_test.c tests/unit/forge.c tests/unit/forge.h
unit_tests += tests/replay/steps_test
tests_replay_steps_test_SOURCES = tests/replay/steps_test.c tests/unit/forge.c tests/unit/forge.h
unit_tests += tests/replay/hardware_views_test
tests_replay_hardware_views_test_SOURCES = tests/replay/hardware_views_test.c tests/unit/forge.c \
	tests/unit/forge.h
