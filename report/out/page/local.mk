libreport_a_SOURCES += \
	%D%/abridge.c %D%/abridge.h \
	%D%/boxes.c %D%/boxes.h \
	%D%/colour.c %D%/colour.h \
	%D%/columns.c %D%/description.c %D%/payload.h \
	%D%/excerpts.c %D%/excerpts.h \
	%D%/flame.c %D%/flame.h \
	%D%/html.c %D%/svg.c %D%/heading.c %D%/page.h \
	%D%/template.h
nodist_libreport_a_SOURCES += %D%/template.c

unit_tests += tests/unit/abridge_test
tests_unit_abridge_test_SOURCES = tests/unit/abridge_test.c

# The order matters: see embed.
page_files = \
	%D%/web/base.css %D%/web/panels.css \
	%D%/web/dom.js %D%/web/format.js %D%/web/palette.js \
	%D%/web/profile.js %D%/web/inlines.js %D%/web/tally.js %D%/web/state.js \
	%D%/web/frames.js %D%/web/paint.js %D%/web/flame.js \
	%D%/web/columns.js %D%/web/table.js %D%/web/details.js \
	%D%/web/timeline.js %D%/web/header.js %D%/web/main.js \
	%D%/web/index.html

%D%/template.c: %D%/embed $(page_files)
	$(AM_V_GEN)$(MKDIR_P) %D% && (cd $(srcdir) && $(SHELL) %D%/embed $(page_files)) >$@.tmp && mv $@.tmp $@

CLEANFILES += %D%/template.c
EXTRA_DIST += %D%/embed $(page_files) %D%/web/tsconfig.json \
	tests/page biome.json package.json package-lock.json .npmrc
