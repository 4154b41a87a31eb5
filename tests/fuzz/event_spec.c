/* Event lists: parsed, then looked up on this machine. Nothing is opened. */
#include "events/names/resolve.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = must_memdup(data, size);
    struct error error;
    uint64_t config[CONFIG_WORDS] = {0};
    bool is_format = pmu_format_apply(text, size, config, &error);
    assert(is_format || !(config[0] | config[1] | config[2]));

    AUTO(event_specs_free) struct event_specs specs = {0};
    if (!event_specs_parse(&specs, text, size % 2, &error))
        return 0;
    struct machine machine = {"/sys"};
    bool ok = true;
    for (size_t i = 0; ok && i < specs.len; i++) {
        AUTO(resolved_event_free) struct resolved_event event = {0};
        assert(specs.at[i].leader <= i);
        ok = event_resolve(&machine, &specs.at[i], &event, &error);
        assert(!ok || (event.name && event.codes.len && modifiers_modes(&event.modifiers)));
        assert(!ok || event.modifiers.period <= PERIOD_MAX);
    }
    core_types_free(&machine.cores);
    return 0;
}
