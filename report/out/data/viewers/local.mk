libreport_a_SOURCES += %D%/firefox.c %D%/perf_script.c
