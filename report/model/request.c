#include "report/model/request.h"

#include <stdio.h>

struct request request_default(void)
{
    return (struct request){.fail_above = -1, .threshold = -1, .time_to = UINT64_MAX};
}

void selection_free(struct selection *selection)
{
    string_vec_free(&selection->inputs);
    for (int kind = 0; kind < SPEC_KINDS; kind++)
        string_vec_free(&selection->specs[kind]);
}

void request_free(struct request *request)
{
    selection_free(&request->selection);
    selection_free(&request->old);
    char *strings[] = {request->output, request->archive, request->focus,     request->ignore,
                       request->root,   request->vmlinux, request->output_dir};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        free(strings[i]);
    string_vec *lists[] = {&request->include_symbols, &request->exclude_symbols,
                           &request->image_paths,     &request->search_dirs,
                           &request->base_dirs,       &request->include_files,
                           &request->exclude_files,   &request->objdump_params};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        string_vec_free(lists[i]);
    vec_free(&request->sort);
}

const char *spec_name(enum spec_kind kind)
{
    static const char *const names[SPEC_KINDS] = {
        "image", "image-exclude", "lib-image", "lib-image-exclude",
        "event", "count",         "unit-mask", "tgid",
        "tid",   "cpu",           "comm",      "run",
        "host",  "label"};
    return names[kind];
}

static void show_search(const char *line)
{
    fprintf(stderr, "oprep: %s\n", line);
}

static void show_progress(const char *line)
{
    fprintf(stderr, "\r\033[K%s", line ? line : "");
}

struct symbols *request_symbols(const struct request *request)
{
    bool has_screen = request->view == VIEW_LIVE;
    return symbols_new(&(struct symbols_config){
        .image_paths = &request->image_paths,
        .root = request->root,
        .vmlinux = request->vmlinux,
        .demangle = request->demangle,
        .verbose = request->verbose && !has_screen ? show_search : NULL,
        .progress = isatty(STDERR_FILENO) && !has_screen ? show_progress : NULL,
    });
}
