#include "report/cli/reports.h"

#include "libsample/format/dump.h"
#include "report/model/input.h"
#include "report/out/data/archive.h"
#include "report/tui/browser.h"
#include "report/view/why/why.h"

static bool run_dump(FILE *out, const struct request *request, string_vec *warnings,
                     struct error *error)
{
    struct symbols *symbols = symbols_new(&request->load.symbols);
    bool read = true;
    vec_each (path, &request->operands.inputs) {
        struct dump dump = dump_to(out);
        struct reader_faults faults;
        read = read && input_stream(*path, symbols_search(symbols), &dump.sink, &faults, error);
        if (read)
            input_warn_of_faults(input_name(*path), &faults, warnings);
    }
    symbols_free(symbols);
    return read;
}

static bool run_browser(FILE *out, const struct request *request, string_vec *warnings,
                        struct error *error)
{
    (void)out, (void)warnings;
    bool live = request->view_entry == view_named("--live");
    return browser_run(&(struct browser_options){&request->load, &request->query, &request->view,
                                                 &request->annotate, &request->print, live},
                       error);
}

static bool run_archive(FILE *out, const struct request *request, string_vec *warnings,
                        struct error *error)
{
    struct symbols *symbols = symbols_new(&request->load.symbols);
    bool written = archive_inputs(out, &request->operands.inputs, symbols, warnings, error);
    symbols_free(symbols);
    return written;
}

enum {
    NO_PROGRAM = 1 << SORT_APPLICATION,
    NO_PLACE = 1 << SORT_DEBUG | 1 << SORT_VMA,
};

/* clang-format off */
const struct view_entry view_entries[] = {
    {"the summary", 0, NULL, AS_ANY,
     {ALLOWS_DIFF | ALLOWS_SEPARATION, KEEP_LEAVES}, LEVEL_IMAGE, view_flat},
    {"--why", 0, "why the run was slow, in one screen", AS_TABLE,
     {IS_DIAGNOSIS | REFUSES_MEMORY, WHY_KEEP | KEEP_MEMORY,
      MODE_BY_WAITER | MODE_ONE_EVENT | MODE_PATH_APART},
     .table = view_why, ~(1U << SORT_SAMPLE)},
    {"--symbols", 'l', "a row for each function", AS_ANY,
     {ALLOWS_DIFF | ALLOWS_SEPARATION | ALLOWS_INCLUSIVE, KEEP_LEAVES},
     LEVEL_FUNCTION, view_flat},
    {"--details", 'd', "a row for each address", AS_ANY,
     {ALLOWS_SEPARATION, KEEP_LEAVES}, LEVEL_ADDRESS, view_flat},
    {"--lines", 0, "a row for each source line", AS_ANY,
     {ALLOWS_SEPARATION | ALLOWS_INCLUSIVE, KEEP_LEAVES | KEEP_LINES, MODE_WAIT_LINES},
     LEVEL_LINE, view_flat},
    {"--callgraph", 'c', "callers and callees of each function", AS_ANY,
     {ALLOWS_SEPARATION | NEEDS_STACKS | ALLOWS_INCLUSIVE, 0, MODE_ROWS_LISTED},
     .table = view_callgraph},
    {"--tree", 0, "the call tree, top down", AS_ANY,
     {ALLOWS_SEPARATION | ALLOWS_INVERT | NEEDS_STACKS | ALLOWS_INCLUSIVE},
     .table = view_tree, NO_PROGRAM},
    {"--processes", 0, "the steps of a build, script or pipeline", AS_TABLE,
     {0, KEEP_PROCESS | KEEP_LEAVES | KEEP_CALLS | KEEP_OWNERS | KEEP_ELAPSED,
      MODE_NO_CODE | MODE_PATH_APART},
     .table = view_processes, NO_PLACE | 1 << SORT_SYMBOL},
    {"--waits", 0, "where threads waited, and who ended it", AS_TABLE,
     {REFUSES_MEMORY, ONLY_WALL | KEEP_TIMED_WAITS | KEEP_CALLS, MODE_BY_WAITER | MODE_TIMED},
     .table = view_waits, NO_PROGRAM | NO_PLACE},
    {"--memory", 0, "who held memory at its peak, and what grows", AS_ANY,
     {ALLOWS_DIFF, ONLY_MEMORY | KEEP_LINES, MODE_ROWS_LISTED},
     .table = view_memory, NO_PROGRAM | 1 << SORT_VMA},
    {"--spans", 0, "how long the spans of each name took", AS_TABLE,
     {0, KEEP_SPANS | KEEP_LEAVES, MODE_NO_CODE},
     .table = view_spans, NO_PROGRAM | NO_PLACE | 1 << SORT_IMAGE},
    {"--branches", 0, "the hot and the mispredicted branches", AS_TABLE,
     {REFUSES_MEMORY, KEEP_BRANCHES | KEEP_LINES | KEEP_LEAVES}, .table = view_branches, NO_PROGRAM},
    {"--data", 0, "a row for each variable or mapping touched", AS_TABLE,
     {REFUSES_MEMORY, KEEP_DATA | KEEP_LEAVES}, LEVEL_IMAGE, view_accesses, NO_PROGRAM | NO_PLACE},
    {"--source or --assembly", 0, NULL, AS_TEXT,
     {SHOWS_SOURCE | ALLOWS_INCLUSIVE, 0, MODE_BY_WAITER}, .write = annotate_write},
    {"--header", 0, "what was recorded, where and how", AS_TEXT | AS_JSON | AS_MARKDOWN,
     {0, KEEP_LEAVES | KEEP_MEMORY}},
    {"--dump", 0, "every record as text", AS_TEXT, {REFUSES_FILTERS | IS_ENDLESS}, .run = run_dump},
    {"--browse", 0, "explore it in the terminal", AS_TEXT,
     {REFUSES_OUTPUT | HAS_SCREEN | ALLOWS_INVERT | ALLOWS_INCLUSIVE}, .run = run_browser},
    {"--live", 0, "the same, over a pipe or growing file", AS_TEXT,
     {REFUSES_OUTPUT | HAS_SCREEN | ALLOWS_INVERT | ALLOWS_INCLUSIVE}, .run = run_browser},
    {"--archive", 0, NULL, AS_TEXT,
     {REFUSES_FILTERS | REFUSES_OUTPUT | IS_BINARY}, .run = run_archive},
    {0},
};

const struct format_entry format_entries[] = {
    {"text", NULL, AS_TEXT, {ALLOWS_DIFF}, text_write},
    {"json", "json", AS_JSON, {ALLOWS_DIFF}, json_write},
    {"csv", "csv", AS_CSV, {ALLOWS_DIFF}, csv_write},
    {"markdown", "md|markdown", AS_MARKDOWN, {ALLOWS_DIFF}, markdown_write},
    {"folded", "folded|collapsed", AS_STACKS, {WANTS_STACKS, JOIN_ALIKE, MODE_ONE_EVENT}, folded_write},
    {"svg", "svg", AS_STACKS,
     {ALLOWS_DIFF | ALLOWS_INVERT | WANTS_STACKS, JOIN_ALIKE | KEEP_OWNERS, MODE_ONE_EVENT},
     svg_write},
    {"html", "html|htm", AS_STACKS,
     {ALLOWS_DIFF | ALLOWS_INVERT | ALLOWS_INCLUSIVE | HOLDS_EVENTS,
      WHY_KEEP | KEEP_SPANS | KEEP_MEMORY, MODE_ALL_FRAMES | MODE_TIMED | MODE_ALL_SITES},
     html_write},
    {"pprof", "pprof|pprof.gz|pb|pb.gz", AS_STACKS, {IS_BINARY | HOLDS_EVENTS, KEEP_RUN}, pprof_write},
    {"jsonl", "jsonl|ndjson", AS_STACKS,
     {HOLDS_EVENTS, KEEP_PART | KEEP_TIMED | KEEP_SECONDS, MODE_TIMED | MODE_EACH_RUN}, jsonl_write},
    {"firefox", NULL, AS_STACKS,
     {0, KEEP_LINES | KEEP_WALL | KEEP_SPANS | KEEP_TIMED | KEEP_EXACT | JOIN_ALIKE,
      MODE_TIMED | MODE_ONE_EVENT},
     firefox_write},
    {"perf-script", NULL, AS_STACKS, {0, KEEP_THREAD | KEEP_CPU | KEEP_TIMED | KEEP_EXACT, MODE_TIMED}, perf_script_write},
    {"llvm", NULL, AS_STACKS, {REFUSES_MEMORY, KEEP_BRANCHES | JOIN_ALIKE, MODE_ONE_EVENT}, llvm_write},
    {"bolt", NULL, AS_STACKS, {REFUSES_MEMORY, KEEP_BRANCHES | JOIN_ALIKE, MODE_ONE_EVENT}, bolt_write},
    {"order", NULL, AS_STACKS, {REFUSES_MEMORY, JOIN_ALIKE, MODE_ONE_EVENT}, order_write},
    {"gmon", NULL, AS_STACKS, {IS_BINARY | REFUSES_MEMORY, JOIN_ALIKE, MODE_ONE_EVENT}, gmon_write},
    {0},
};
/* clang-format on */

const struct view_entry *view_named(const char *name)
{
    const struct view_entry *view = view_entries;
    while (strcmp(view->name, name) != 0)
        view++;
    return view;
}

const struct needs *needs_of(const struct request *request)
{
    return request->format->form == AS_STACKS ? &request->format->needs
                                              : &request->view_entry->needs;
}
