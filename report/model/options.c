#include "report/model/options.h"

void operands_free(struct operands *operands)
{
    string_vec_free(&operands->inputs);
    for (int kind = 0; kind < SPEC_KINDS; kind++)
        string_vec_free(&operands->specs[kind]);
}

const char *spec_name(enum spec_kind kind)
{
    static const char *const names[SPEC_KINDS] = {
        "image", "image-exclude", "lib-image", "lib-image-exclude",
        "event", "count",         "unit-mask", "tgid",
        "tid",   "cpu",           "comm",      "run",
        "host",  "label",         "span"};
    return names[kind];
}
