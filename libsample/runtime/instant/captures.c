#include "libsample/runtime/instant/captures.h"

#include "libsample/base/clock.h"

/* Some kernels run a BPF program to its end before they stamp the sample. */
#define EARLY (200 * NS_PER_US)

enum {
    BYTES_MAX = 256 << 20, /* of waiting stacks; beyond it they are dropped */
    SPACES_MAX = 4096,     /* that are remembered */
    STACK_HEAD = offsetof(struct walk_stack, frames),
};

struct captures captures_new(const struct interpreter *interpreter, uint64_t depth)
{
    return (struct captures){.interpreter = interpreter,
                             .state = must_calloc(1, interpreter->state_size),
                             .depth = depth};
}

uint64_t walk_space_of(pid_t pid)
{
    struct proc_stat stat = {0};
    proc_stat(main_thread(pid), &stat);
    return walk_space(stat.code_start, stat.stack_start);
}

static void forget_spaces(struct captures *captures)
{
    vec_free(&captures->plans);
    map_free(&captures->plan_of_space);
    map_free(&captures->strangers);
}

const struct walk_plan *captures_locate(struct captures *captures, pid_t pid, uint64_t space)
{
    uint32_t row = map_get(&captures->plan_of_space, space);
    if (row != NO_ID || map_get(&captures->strangers, space) != NO_ID)
        return row == NO_ID ? NULL : &captures->plans.at[row];
    if (captures->plans.len + captures->strangers.len >= SPACES_MAX)
        forget_spaces(captures);
    struct walk_plan plan = {0};
    binary_keep_apart(true); /* the thread that converts has the pool */
    bool found = captures->interpreter->locate(captures->state, pid, space, captures->depth, &plan);
    binary_keep_apart(false);
    if (walk_space_of(pid) != space)
        return NULL; /* the process has called exec, or ended */
    map_set(found ? &captures->plan_of_space : &captures->strangers, space,
            (uint32_t)captures->plans.len);
    if (found)
        vec_push(&captures->plans, plan);
    return found ? vec_last(&captures->plans) : NULL;
}

void captures_doubt(struct captures *captures, uint64_t space)
{
    map_remove(&captures->strangers, space);
}

static void add_stack(struct captures *captures, struct cursor message)
{
    struct cursor frames = message;
    struct walk_stack stack;
    cursor_copy(&frames, &stack, STACK_HEAD);
    if (frames.failed || stack.count > WALK_DEPTH_MAX ||
        frames.left != stack.count * sizeof *stack.frames || captures->bytes > BYTES_MAX)
        return;
    uint32_t index = map_intern(&captures->queue_of_tid, stack.tid, captures->queues.len);
    if (index == captures->queues.len)
        vec_push(&captures->queues, (struct capture_queue){.tid = stack.tid});
    buffer_add(&captures->queues.at[index].messages, message.at, message.left);
    captures->bytes += message.left;
}

void captures_add(struct captures *captures, const void *messages, size_t size)
{
    for (struct cursor rest = cursor_over(messages, size); rest.left;) {
        struct walk_header header;
        struct cursor peek = rest;
        cursor_copy(&peek, &header, sizeof header);
        struct cursor message = cursor_slice(&rest, header.size);
        if (message.left < sizeof header)
            return;
        if (header.type == WALK_STACK)
            add_stack(captures, message);
        else if (header.type == WALK_CODE)
            captures->interpreter->add_code(captures->state, message);
    }
}

/* The stack at this position, or NULL at the end. */
static const struct walk_stack *stack_at(const struct capture_queue *queue, size_t at)
{
    return at < queue->messages.len ? (const void *)(queue->messages.at + at) : NULL;
}

static void skip_until(struct capture_queue *queue, uint64_t time)
{
    for (const struct walk_stack *stack;
         (stack = stack_at(queue, queue->next)) && stack->time + stack->took + EARLY < time;)
        queue->next += stack->header.size;
}

static uint64_t apart(const struct walk_stack *stack, uint64_t time)
{
    uint64_t end = stack->time + stack->took;
    return time < stack->time ? stack->time - time : time > end ? time - end : 0;
}

const struct walk_stack *captures_take(struct captures *captures, uint32_t tid, uint64_t time,
                                       uint64_t ip, uint64_t late)
{
    uint32_t index = map_get(&captures->queue_of_tid, tid);
    if (index == NO_ID)
        return NULL;
    struct capture_queue *queue = &captures->queues.at[index];
    skip_until(queue, time);
    const struct walk_stack *best = NULL, *stack;
    size_t at = queue->next;
    /* A later stack than the first that follows the sample cannot be the sample's. */
    for (bool after = false; !after && (stack = stack_at(queue, at));) {
        after = stack->time >= time;
        at += stack->header.size;
        if (stack->ip == ip && stack->time <= time + late &&
            (!best || apart(stack, time) < apart(best, time))) {
            best = stack;
            queue->next = at;
        }
    }
    return best;
}

void captures_expire(struct captures *captures, uint64_t time)
{
    for (size_t i = captures->queues.len; i--;) {
        struct capture_queue *queue = &captures->queues.at[i];
        skip_until(queue, time);
        queue->messages.len -= queue->next;
        memmove(queue->messages.at, queue->messages.at + queue->next, queue->messages.len);
        captures->bytes -= queue->next;
        queue->next = 0;
        if (queue->messages.len)
            continue;
        uint32_t tid = queue->tid;
        buffer_free(&queue->messages);
        *queue = captures->queues.at[--captures->queues.len];
        map_set(&captures->queue_of_tid, queue->tid, (uint32_t)i);
        map_remove(&captures->queue_of_tid, tid);
    }
}

void captures_free(struct captures *captures)
{
    vec_each (queue, &captures->queues)
        buffer_free(&queue->messages);
    vec_free(&captures->queues);
    map_free(&captures->queue_of_tid);
    forget_spaces(captures);
    captures->interpreter->free(captures->state);
    free(captures->state);
}
