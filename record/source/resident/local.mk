librecord_a_SOURCES += \
	%D%/resident.c \
	%D%/sizes.c %D%/sizes.h
