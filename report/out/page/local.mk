libreport_a_SOURCES += \
	%D%/boxes.c %D%/boxes.h \
	%D%/colour.c \
	%D%/columns.c %D%/description.c %D%/payload.h \
	%D%/diagnosis.c %D%/excerpts.c \
	%D%/flame.c %D%/flame.h \
	%D%/html.c %D%/memory.c %D%/svg.c %D%/heading.c
nodist_libreport_a_SOURCES += %D%/template.c

# The order matters: see embed.
page_files = \
	%D%/web/base.css %D%/web/panels.css \
	%D%/web/dom.js %D%/web/format.js %D%/web/palette.js \
	%D%/web/memory.js %D%/web/profile.js %D%/web/names.js \
	%D%/web/reshape.js %D%/web/tally.js %D%/web/search.js %D%/web/activity.js \
	%D%/web/columns.js %D%/web/durations.js %D%/web/waits.js %D%/web/spans.js \
	%D%/web/state.js %D%/web/address.js \
	%D%/web/frames.js %D%/web/chart.js %D%/web/paint.js %D%/web/flame.js \
	%D%/web/table.js %D%/web/details.js \
	%D%/web/lanes.js %D%/web/curve.js %D%/web/timeline.js \
	%D%/web/header.js %D%/web/controls.js \
	%D%/web/why.js %D%/web/main.js \
	%D%/web/index.html

%D%/template.c: %D%/embed $(page_files)
	$(AM_V_GEN)$(MKDIR_P) %D% && (cd $(srcdir) && $(SHELL) %D%/embed $(page_files)) >$@.tmp && mv $@.tmp $@

CLEANFILES += %D%/template.c
EXTRA_DIST += %D%/embed $(page_files) %D%/web/tsconfig.json %D%/web/types.d.ts
