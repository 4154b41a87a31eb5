#include "libsample/stream/order.h"

struct held_block {
    uint8_t *bytes;
    size_t stretches; /* that are still in the heap */
};

static bool before(const struct stretch *a, const struct stretch *b)
{
    return a->time != b->time ? a->time < b->time : a->arrival < b->arrival;
}

static void add_stretch(struct order *order, struct stretch stretch)
{
    stretch.arrival = order->arrivals++;
    stretch.block->stretches++;
    vec_push(&order->heap, stretch);
    struct stretch *heap = order->heap.at;
    size_t i = order->heap.len - 1;
    for (; i && before(&stretch, &heap[(i - 1) / 2]); i = (i - 1) / 2)
        heap[i] = heap[(i - 1) / 2];
    heap[i] = stretch;
}

static void sink_top(struct order *order)
{
    struct stretch *heap = order->heap.at;
    struct stretch top = heap[0];
    size_t i = 0;
    for (size_t child; (child = 2 * i + 1) < order->heap.len; i = child) {
        child += child + 1 < order->heap.len && before(&heap[child + 1], &heap[child]);
        if (!before(&heap[child], &top))
            break;
        heap[i] = heap[child];
    }
    heap[i] = top;
}

static void release(struct order *order, struct held_block *block)
{
    if (--block->stretches)
        return;
    vec_push(&order->spent, (char *)block->bytes);
    free(block);
}

static void drop_taken(struct order *order)
{
    if (!order->head_taken)
        return;
    order->head_taken = false;
    struct stretch *top = order->heap.at;
    if (top->rest.left) {
        top->head = decode_next(order->decoder, &top->rest);
        top->time = decode_time(order->decoder, top->head);
    } else {
        release(order, top->block);
        *top = order->heap.at[--order->heap.len];
    }
    sink_top(order);
}

bool order_add(struct order *order, struct buffer *records)
{
    drop_taken(order);
    struct held_block *block = xmalloc(sizeof *block);
    *block = (struct held_block){records->at, 1};
    struct cursor in = cursor_over(records->at, records->len);
    *records = (struct buffer){0};

    struct stretch open = {0};
    uint64_t previous = 0;
    while (in.left) {
        struct cursor record = decode_next(order->decoder, &in);
        if (record.failed)
            break;
        uint64_t time = decode_time(order->decoder, record);
        if (open.block && time >= previous) {
            open.rest.left += record.left;
        } else {
            if (open.block)
                add_stretch(order, open);
            open = (struct stretch){time, 0, record, cursor_over(in.at, 0), block};
        }
        previous = time;
        order->latest = time > order->latest ? time : order->latest;
    }
    if (open.block)
        add_stretch(order, open);
    release(order, block);
    return !in.failed;
}

bool order_take(struct order *order, uint64_t limit, struct cursor *record)
{
    drop_taken(order);
    if (!order->heap.len || order->heap.at->time > limit)
        return false;
    *record = order->heap.at->head;
    order->head_taken = true;
    return true;
}

void order_forget_taken(struct order *order)
{
    string_vec_free(&order->spent);
}

void order_free(struct order *order)
{
    vec_each (stretch, &order->heap)
        release(order, stretch->block);
    order_forget_taken(order);
    vec_free(&order->heap);
}
