bin_PROGRAMS += oprep
oprep_SOURCES = %D%/main.c
oprep_LDADD = $(REPORT_LIBS)
oprep_DEPENDENCIES = libreport.a libsample.a

libreport_a_SOURCES += \
	%D%/arguments.c %D%/arguments.h \
	%D%/destination.c %D%/destination.h \
	%D%/model/branches.h \
	%D%/model/filter.c %D%/model/filter.h \
	%D%/model/holdings.c \
	%D%/model/input.c %D%/model/input.h \
	%D%/model/loader.c %D%/model/loader.h \
	%D%/model/naming.c \
	%D%/model/profile.c %D%/model/profile.h \
	%D%/model/request.c %D%/model/request.h \
	%D%/model/runs.c \
	%D%/model/samples.c \
	%D%/model/specs.c %D%/model/specs.h \
	%D%/model/state.h \
	%D%/model/sums.c %D%/model/sums.h \
	%D%/model/tables.c \
	%D%/model/trust.c \
	%D%/option_table.c %D%/option_table.h \
	%D%/options.c %D%/options.h \
	%D%/out/columns.c %D%/out/columns.h \
	%D%/out/csv.c \
	%D%/out/folded.c \
	%D%/out/json.c \
	%D%/out/out.h \
	%D%/out/rows.c %D%/out/rows.h \
	%D%/out/text_diff.c \
	%D%/out/text_graph.c \
	%D%/out/text_header.c \
	%D%/out/text_table.c \
	%D%/out/text_tree.c \
	%D%/outputs.c %D%/outputs.h \
	%D%/settle.c %D%/settle.h \
	%D%/values.c %D%/values.h \
	%D%/view/callgraph.c %D%/view/callgraph.h \
	%D%/view/calltree.c %D%/view/calltree.h \
	%D%/view/diff.c %D%/view/diff.h \
	%D%/view/groups.c %D%/view/groups.h \
	%D%/view/header.c %D%/view/header.h \
	%D%/view/match.c %D%/view/match.h \
	%D%/view/order.c \
	%D%/view/outline.c %D%/view/outline.h \
	%D%/view/statistics.c %D%/view/statistics.h \
	%D%/view/table.c %D%/view/table.h \
	%D%/view/verdict.c %D%/view/verdict.h \
	%D%/view/walk.c %D%/view/walk.h

dist_man_MANS += man/oprep.1
completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = completion/oprec completion/oprep

unit_tests += tests/unit/report_test tests/unit/diff_test
tests_unit_report_test_SOURCES = tests/unit/report_test.c tests/unit/forge.c tests/unit/forge.h
tests_unit_diff_test_SOURCES = tests/unit/diff_test.c tests/unit/forge.c tests/unit/forge.h
