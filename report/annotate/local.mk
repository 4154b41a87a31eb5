libreport_a_SOURCES += %D%/listing.h
