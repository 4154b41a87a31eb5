#include "report/option_table.h"

#define HEADING(text)                                                                              \
    {                                                                                              \
        .help = (text), .kind = OPTION_HEADING                                                     \
    }
#define FLAG(field) OPTION_FLAG, offsetof(struct command_line, field)
#define TEXT(field) OPTION_TEXT, offsetof(struct command_line, field)
#define REPEAT(field) OPTION_REPEAT, offsetof(struct command_line, field)
#define LIST(field) OPTION_LIST, offsetof(struct command_line, field)
#define PARSED(parser) OPTION_PARSED, 0, parser

const struct option_entry option_entries[] = {
    HEADING("Views (the default is a summary by image):"),
    {"symbols", 'l', NULL, "a row for each function", FLAG(symbols)},
    {"details", 'd', NULL, "a row for each address", FLAG(details)},
    {"lines", 0, NULL, "a row for each source line", FLAG(lines)},
    {"callgraph", 'c', NULL, "callers and callees of each function", FLAG(callgraph)},
    {"tree", 0, NULL, "the call tree, top down", FLAG(tree)},
    {"invert", 0, NULL, "trees and flame graphs bottom up", FLAG(request.invert)},
    {"source", 0, NULL, "annotated source", FLAG(request.source)},
    {"assembly", 0, NULL, "annotated assembly", FLAG(request.assembly)},
    {"diff", 0, "OLD", "compare with the recording OLD", REPEAT(arguments.old)},
    {"fail-above", 0, "PCT", "exit 3 if significantly slower by over PCT",
     PARSED(value_fail_above)},
    {"live", 0, NULL, "a top-like screen over a pipe or growing file", FLAG(live)},
    {"header", 0, NULL, "what was recorded, where and how", FLAG(header)},
    {"dump", 0, NULL, "every record as text", FLAG(dump)},
    {"archive", 0, "FILE", "write a copy that carries lines and code", TEXT(request.archive)},

    HEADING("Input and output:"),
    {"input", 0, "FILE", "read FILE (default oprec.data; - is stdin)", REPEAT(arguments.inputs)},
    {"session-dir", 0, "DIR", "read DIR/oprec.data", TEXT(arguments.session_dir)},
    {"format", 0, "FORMAT", "text, json, csv, folded, svg, html, pprof or jsonl",
     PARSED(value_format)},
    {"output-file", 'o', "FILE", "write to FILE; its extension picks the format",
     TEXT(request.output)},
    {"output", 0, "FILE", NULL, TEXT(request.output)},
    {"xml", 'X', NULL, NULL, FLAG(xml)},

    HEADING("Choosing samples:"),
    {"time", 0, "FROM-TO", "only this part of each run: 0-0.4s", PARSED(value_time)},
    {"focus", 0, "REGEX", "only stacks through a matching function", PARSED(value_focus)},
    {"ignore", 0, "REGEX", "no stacks through a matching function", PARSED(value_ignore)},
    {"include-symbols", 'i', "LIST", "only these functions", PARSED(value_include_symbols)},
    {"exclude-symbols", 'e', "LIST", "not these functions", PARSED(value_exclude_symbols)},
    {"exclude-dependent", 'x', NULL, "no libraries and no kernel", FLAG(request.exclude_dependent)},

    HEADING("Rows and columns:"),
    {"by", 0, "LIST", "split by process, thread, cpu, core, run or host", PARSED(value_by)},
    {"merge", 'm', "LIST", "merge lib, cpu, tid, tgid, unitmask or all", PARSED(value_merge)},
    {"inline", 0, NULL, "give inlined functions frames and rows", FLAG(request.inlines)},
    {"roll-up", 0, NULL, "charge inlined code to the calling line", FLAG(request.roll_up)},
    {"threshold", 't', "PCT", "hide rows under PCT in every event", PARSED(value_threshold)},
    {"sort", 's', "LIST", "by sample, image, app-name, symbol, debug or vma", PARSED(value_sort)},
    {"reverse-sort", 'r', NULL, "reverse the order", FLAG(request.reverse_sort)},
    {"accumulated", 'a', NULL, "add running totals", FLAG(request.accumulated)},
    {"debug-info", 'g', NULL, "add file and line", FLAG(request.debug_info)},
    {"show-address", 'w', NULL, "add addresses", FLAG(request.show_address)},
    {"long-filenames", 'f', NULL, "show whole paths", FLAG(request.long_filenames)},
    {"global-percent", '%', NULL, "percentages of all that was recorded",
     FLAG(request.global_percent)},
    {"weight", 0, NULL, "count weight, not samples", FLAG(request.weight)},
    {"no-header", 'n', NULL, "leave out the header and titles", FLAG(request.no_header)},

    HEADING("Finding names and sources:"),
    {"demangle", 'D', "MODE", "none, normal or smart", PARSED(value_demangle)},
    {"image-path", 'p', "LIST", "more folders with binaries and debug files",
     LIST(request.image_paths)},
    {"root", 'R', "DIR", "a copy of the recorded system's files", TEXT(request.root)},
    {"vmlinux", 'k', "FILE", "the kernel's binary", TEXT(request.vmlinux)},
    {"search-dirs", 0, "LIST", "folders with the sources", LIST(request.search_dirs)},
    {"base-dirs", 'b', "LIST", "prefixes to strip from source paths", LIST(request.base_dirs)},
    {"include-file", 0, "LIST", "annotate only these source files", LIST(request.include_files)},
    {"exclude-file", 0, "LIST", "do not annotate these", LIST(request.exclude_files)},
    {"output-dir", 0, "DIR", "write annotated copies of the sources", TEXT(request.output_dir)},
    {"objdump-params", 0, "LIST", "options for the disassembler", LIST(request.objdump_params)},

    HEADING("Others:"),
    {"verbose", 'V', NULL, "list the paths tried for each binary", FLAG(request.verbose)},
    {"help", 'h', NULL, "show this help", FLAG(help)},
    {NULL, '?', NULL, NULL, FLAG(help)},
    {"usage", 0, NULL, "list the options briefly", FLAG(usage)},
    {"version", 'v', NULL, "show the version", FLAG(version)},
};

const size_t option_entry_count = COUNT_OF(option_entries);
