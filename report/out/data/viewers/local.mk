libreport_a_SOURCES += \
	%D%/firefox.c %D%/perf_script.c \
	report/view/sample_list.c report/view/sample_list.h
