#include "report/cli/option_table.h"

#define HEADING(text)                                                                              \
    {                                                                                              \
        .help = (text), .kind = OPTION_HEADING                                                     \
    }
#define FLAG(field) OPTION_FLAG, offsetof(struct command_line, field)
#define TEXT(field) OPTION_TEXT, offsetof(struct command_line, field)
#define REPEAT(field) OPTION_REPEAT, offsetof(struct command_line, field)
#define LIST(field) OPTION_LIST, offsetof(struct command_line, field)
#define PARSED(parser, field) OPTION_PARSED, offsetof(struct command_line, field), parser

/* The flags that ask for views are in reports.c. */
const struct option_entry option_entries[] = {
    HEADING("Views (the default is a summary by image):"),
    {"invert", 0, NULL, "trees and flame graphs bottom up", FLAG(request.view.invert)},
    {"source", 0, NULL, "annotated source", FLAG(request.annotate.source)},
    {"assembly", 0, NULL, "annotated assembly", FLAG(request.annotate.assembly)},
    {"diff", 0, "OLD", "compare with the recording OLD", REPEAT(arguments.old)},
    {"fail-above", 0, "PCT", "exit 3 if significantly slower by over PCT",
     PARSED(value_growth, request.gate.percent)},
    {"gate", 0, "WHAT", "--fail-above looks at any row, or the total",
     PARSED(value_gate, request.gate)},
    {"fail-if-unsure", 0, NULL, "exit 4 if the runs cannot rule that out",
     FLAG(request.gate.fail_if_unsure)},
    {"archive", 0, "FILE", "write a copy that carries lines and code", TEXT(request.archive)},

    HEADING("Input and output:"),
    {"input", 0, "FILE", "read FILE (default oprec.data; - is stdin)", REPEAT(arguments.inputs)},
    {"session-dir", 0, "DIR", "read DIR/oprec.data", TEXT(arguments.session_dir)},
    {"format", 0, "FORMAT", "one of the formats listed below",
     PARSED(value_format, request.format)},
    {"output-file", 'o', "FILE", "write to FILE; its extension picks the format",
     TEXT(request.output)},
    {"no-pager", 0, NULL, "never use the pager", FLAG(request.no_pager)},
    {"output", 0, "FILE", NULL, TEXT(request.output)},
    {"xml", 'X', NULL, NULL, FLAG(xml)},

    HEADING("Choosing samples:"),
    {"time", 0, "FROM-TO", "only this part of each run: 0-0.4s",
     PARSED(value_time, request.query.time)},
    {"slowest", 0, "PCT", "with span:NAME, only the slowest PCT of them",
     PARSED(value_part, request.query.slowest)},
    {"focus", 0, "REGEX", "only stacks through a matching function",
     PARSED(value_pattern, request.query.focus)},
    {"ignore", 0, "REGEX", "no stacks through a matching function",
     PARSED(value_pattern, request.query.ignore)},
    {"include-symbols", 'i', "LIST", "only these functions",
     PARSED(value_symbols, request.query.include_symbols)},
    {"exclude-symbols", 'e', "LIST", "not these functions",
     PARSED(value_symbols, request.query.exclude_symbols)},
    {"exclude-dependent", 'x', NULL, "no libraries and no kernel",
     FLAG(request.query.exclude_dependent)},

    HEADING("Rows and columns:"),
    {"mine", 0, NULL, "charge system code to the code that called it", FLAG(request.query.mine)},
    {"own", 0, "LIST", "paths, packages or globs that are your code", LIST(request.own)},
    {"hide", 0, "REGEX", "charge the matching functions to their callers",
     PARSED(value_pattern, request.query.hide)},
    {"inclusive", 0, NULL, "add what was spent in callees, and sort by it",
     FLAG(request.view.inclusive)},
    {"by", 0, "LIST", "split by process, thread, cpu, core, run or host",
     PARSED(value_by, request.query.by)},
    {"merge", 'm', "LIST", "merge lib, cpu, tid, tgid, unitmask or all",
     PARSED(value_merge, request)},
    {"inline", 0, NULL, "give inlined functions frames and rows", FLAG(request.query.inlines)},
    {"latency", 0, NULL, "divide weight by the threads running at the time",
     FLAG(request.query.latency)},
    {"scheduler", 0, NULL, "keep the scheduler's frames in waits", FLAG(request.query.scheduler)},
    {"native", 0, NULL, "show an interpreter's frames, not what it runs",
     FLAG(request.load.native)},
    {"roll-up", 0, NULL, "charge inlined code to the calling line", FLAG(request.load.roll_up)},
    {"threshold", 't', "PCT", "hide rows under PCT in every event",
     PARSED(value_share, request.view.threshold)},
    {"top", 0, "N", "show at most N rows", PARSED(value_top, request.view.top)},
    {"sort", 's', "LIST", "by sample, image, app-name, symbol, debug or vma",
     PARSED(value_sort, request.view)},
    {"reverse-sort", 'r', NULL, "reverse the order", FLAG(request.view.reverse_sort)},
    {"accumulated", 'a', NULL, "add running totals", FLAG(request.print.accumulated)},
    {"debug-info", 'g', NULL, "add file and line", FLAG(request.load.debug_info)},
    {"show-address", 'w', NULL, "add addresses", FLAG(request.print.show_address)},
    {"long-filenames", 'f', NULL, "show whole paths", FLAG(request.print.long_filenames)},
    {"global-percent", '%', NULL, "percentages of all that was recorded",
     FLAG(request.view.global_percent)},
    {"weight", 0, NULL, "count weight, not samples", FLAG(request.print.weight)},
    {"no-header", 'n', NULL, "leave out the header and titles", FLAG(request.print.no_header)},

    HEADING("Finding names and sources:"),
    {"demangle", 'D', "MODE", "whole names: none, normal or smart",
     PARSED(value_demangle, request.load.symbols.demangle)},
    {"image-path", 'p', "LIST", "more folders with binaries and debug files",
     LIST(request.image_paths)},
    {"root", 'R', "DIR", "a copy of the recorded system's files", TEXT(request.root)},
    {"vmlinux", 'k', "FILE", "the kernel's binary", TEXT(request.vmlinux)},
    {"search-dirs", 0, "LIST", "folders with the sources", LIST(request.annotate.search_dirs)},
    {"base-dirs", 'b', "LIST", "prefixes to strip from source paths",
     LIST(request.annotate.base_dirs)},
    {"include-file", 0, "LIST", "annotate only these source files",
     LIST(request.annotate.include_files)},
    {"exclude-file", 0, "LIST", "do not annotate these", LIST(request.annotate.exclude_files)},
    {"output-dir", 0, "DIR", "write annotated copies of the sources",
     TEXT(request.annotate.output_dir)},
    {"objdump-params", 0, "LIST", "options for the disassembler",
     LIST(request.annotate.objdump_params)},

    HEADING("Others:"),
    {"verbose", 'V', NULL, "show all warnings, and list the paths tried", FLAG(request.verbose)},
    {"help", 'h', NULL, "show this help", FLAG(help)},
    {NULL, '?', NULL, NULL, FLAG(help)},
    {"usage", 0, NULL, "list the options briefly", FLAG(usage)},
    {"version", 'v', NULL, "show the version", FLAG(version)},
};

const size_t option_entry_count = COUNT_OF(option_entries);
