#include "report/view/command.h"

#include "libsample/base/clock.h"
#include "report/symbols/short_names.h"

#include <inttypes.h>

/* Without stacks --focus warns, and a list picks the same unless the name means something in one.
 */
void command_add_focus(struct buffer *line, const char *whole, bool has_stacks)
{
    AUTO_FREE char *name = strchr(whole, '(') ? name_fit(whole, 0) : must_strdup(whole);
    if (!has_stacks && !strpbrk(name, ",*?[\\")) {
        command_add(line, "--include-symbols=%s", name);
        return;
    }
    AUTO(buffer_free) struct buffer pattern = {0};
    for (const char *c = name; *c; c++)
        buffer_printf(&pattern, "%s%c", strchr("\\^$.[]|()*+?{}", *c) ? "\\" : "", *c);
    text_add_word(line, "--focus");
    command_add(line, "^%s$", buffer_text(&pattern));
}

void command_add_operands(struct buffer *line, const struct query *query,
                          const struct symbols_config *symbols, struct time_range time,
                          unsigned left_out)
{
    const struct operands *operands = query->operands;
    if (time.to != UINT64_MAX)
        command_add(line, "--time=%" PRIu64 "ms-%" PRIu64 "ms", time.from / NS_PER_MS,
                    time.to / NS_PER_MS + (time.to % NS_PER_MS > 0));
    else if (time.from)
        command_add(line, "--time=%" PRIu64 "ms-", time.from / NS_PER_MS);
    if (query->slowest > 0)
        command_add(line, "--slowest=%g", query->slowest);
    if (query->ignore)
        command_add(line, "--ignore=%s", query->ignore);
    if (query->hide)
        command_add(line, "--hide=%s", query->hide);
    for (size_t i = 0; symbols->own && i < symbols->own->len; i++)
        command_add(line, "--own=%s", symbols->own->at[i]);
    for (size_t i = 0; symbols->image_paths && i < symbols->image_paths->len; i++)
        command_add(line, "--image-path=%s", symbols->image_paths->at[i]);
    if (symbols->root)
        command_add(line, "--root=%s", symbols->root);
    for (int kind = 0; kind < SPEC_KINDS; kind++)
        if (!(left_out >> kind & 1))
            vec_each (value, &operands->specs[kind])
                command_add(line, "%s:%s", spec_name(kind), *value);
    vec_each (input, &operands->inputs)
        if (operands->inputs.len > 1 || strcmp(*input, "oprec.data") != 0)
            command_add(line, "%s%s", **input == '-' && (*input)[1] ? "./" : "", *input);
}
