/* The variables that a fork wipes have anonymous pages to themselves. */
SECTIONS {
    .wiped (NOLOAD) : ALIGN(65536) {
        HIDDEN(wiped_start = .);
        *(.bss.wiped)
        . = ALIGN(65536);
        HIDDEN(wiped_end = .);
    }
} INSERT BEFORE .bss;
