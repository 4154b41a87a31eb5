/* The words of a command line of oprep that a report suggests. */
#pragma once

#include "libsample/base/text.h"
#include "report/query/query.h"

#define command_add(line, ...)                                                                     \
    ({                                                                                             \
        AUTO_FREE char *word = must_asprintf(__VA_ARGS__);                                         \
        text_add_word(line, word);                                                                 \
    })

/* The option that picks the function with this whole name. */
void command_add_focus(struct buffer *line, const char *whole, bool has_stacks);
/* The query's recordings and filters, with this time. `left_out` has a bit for each enum spec_kind
 * that is not wanted. */
void command_add_operands(struct buffer *line, const struct query *query,
                          const struct symbols_config *symbols, struct time_range time,
                          unsigned left_out);
