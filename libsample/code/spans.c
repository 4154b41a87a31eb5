#include "libsample/code/spans.h"

void spans_add(struct spans *spans, uint64_t start, uint64_t end, uint32_t value)
{
    if (start >= end)
        return;
    vec_push(spans, (struct span){start, end, value, NO_ID});
    spans->sorted = false;
}

static int by_start(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->value, b->value);
}

/* The last span up to number `from` that ends after the address. */
static uint32_t ending_after(const struct spans *spans, uint32_t from, uint64_t address)
{
    while (from != NO_ID && spans->at[from].end <= address)
        from = spans->at[from].outer;
    return from;
}

const struct span *spans_find(struct spans *spans, uint64_t address)
{
    if (!spans->sorted) {
        vec_sort(spans, by_start);
        for (uint32_t i = 0; i < spans->len; i++)
            spans->at[i].outer = ending_after(spans, i - 1, spans->at[i].end);
        spans->sorted = true;
    }
    uint32_t low = 0, high = spans->len;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (spans->at[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    uint32_t found = ending_after(spans, low - 1, address);
    return found == NO_ID ? NULL : &spans->at[found];
}
