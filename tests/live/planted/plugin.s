/* The plugin of loader.c: 30,000 symbols, each of which the loader must look up. */
    .data
    .macro entry
    .globl plugin_table_entry_\@
plugin_table_entry_\@:
    .dc.a plugin_table_entry_\@
    .endm
    .rept 30000
    entry
    .endr
    .section .note.GNU-stack, "", %progbits
