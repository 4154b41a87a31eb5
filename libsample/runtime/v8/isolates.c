/* No symbol leads to an isolate, nor says where in it the list of scripts is. So both are searched
 * for: a page's header leads to its heap, which lies inside its isolate, after the roots. */
#include "libsample/proc/memory.h"
#include "libsample/runtime/v8/v8.h"

#include <sys/param.h>

#define SURVEY_EVERY (10 * NS_PER_MS)

enum {
    ISOLATES_MAX = 1024,
    SCRIPTS_MAX = 1 << 22,
    TABLES_LEAST = 16 << 10, /* bytes from an isolate to its heap */
    TABLES_MOST = 256 << 10,
    ROOTS_WITHIN = 16 << 10,
    SEARCHED_WORDS = 16, /* of a heap or of a page's description */
    HEADER_WORDS = 4,
    COUNTER_WITHIN = 2048,
    COUNTER_TO_RANDOM = 16,
    RING_SIZE = 128,
    RING_MARK = 5, /* in the low bits of each address */
    FREED = 1,     /* what is left of a weak reference */
    LIST_LENGTH = 16,
    LIST_ELEMENTS = 24,
    SURVEYED_PAGES = 4, /* of a mapping; the kernel joins those that touch */
};

void v8_isolate_free(struct v8_isolate *isolate)
{
    vec_free(&isolate->list);
    vec_free(&isolate->modules);
    map_free(&isolate->scripts);
}

static uint32_t list_length(struct v8_heap *heap, uint64_t list)
{
    uint32_t length = (uint32_t)v8_integer(v8_word_at(heap, list, LIST_LENGTH));
    return v8_is(heap, list, V8_TYPE_WEAK_LIST) && length <= SCRIPTS_MAX ? length : 0;
}

static bool is_script_list(struct v8_heap *heap, uint64_t list)
{
    for (int64_t i = MIN(list_length(heap, list), SEARCHED_WORDS); i--;)
        if (v8_is(heap, v8_strong(v8_word_at(heap, list, LIST_ELEMENTS + 8 * i)), V8_TYPE_SCRIPT))
            return true;
    return false;
}

static uint64_t last_id(struct v8_heap *heap, const v8_words *list)
{
    for (size_t i = list->len; i--;)
        if (v8_strong(list->at[i]) != FREED)
            return v8_member(heap, v8_strong(list->at[i]), V8_SCRIPT_ID);
    return 0;
}

/* The list only grows, until a full collection frees or moves a script. False if it has gone. */
static bool read_list(struct v8 *v8, struct v8_isolate *isolate)
{
    struct v8_heap *heap = &v8->heap;
    uint64_t list = v8_word(heap, isolate->root);
    v8_words now = {0}, *before = &isolate->list;
    vec_extend(&now, list_length(heap, list));
    if (!now.len || !v8_read(heap, list - 1 + LIST_ELEMENTS, now.at, now.len * sizeof *now.at)) {
        vec_free(&now);
        return false;
    }
    size_t known = before->len;
    if (known && (now.len < known || memcmp(now.at, before->at, known * sizeof *now.at) != 0 ||
                  last_id(heap, before) != isolate->last_id)) {
        v8->freed = heap->read_at;
        map_free(&isolate->scripts);
        known = isolate->modules.len = isolate->modules_sought = 0;
    }
    for (size_t i = known; i < now.len; i++)
        map_set(&isolate->scripts, v8_strong(now.at[i]), V8_UNREAD);
    vec_free(before);
    *before = now;
    isolate->last_id = last_id(heap, before);
    return true;
}

static bool is_ring_of_pages(struct v8_heap *heap, uint64_t ring)
{
    for (uint64_t i = 0; i < RING_SIZE; i++) {
        uint64_t page = v8_word(heap, ring + 8 * i);
        if (page && page % 8 != RING_MARK)
            return false;
    }
    return true;
}

/* A heap counts its full collections, and then all of them. The counts are known by what follows: a
 * small number, a random page's address, and an index into a ring of the pages that it gave back.
 */
static uint64_t find_counter(struct v8_heap *heap, uint64_t start)
{
    for (uint64_t at = start; at < start + COUNTER_WITHIN; at += 8) {
        uint64_t counts = v8_word(heap, at), random = v8_word(heap, at + COUNTER_TO_RANDOM);
        if ((uint32_t)counts <= counts >> 32 && random && random % 4096 == 0 &&
            v8_half(heap, at + 24) < RING_SIZE && is_ring_of_pages(heap, at + 32))
            return at;
    }
    return 0;
}

static uint64_t random_of(struct v8_heap *heap, const struct v8_isolate *isolate)
{
    return isolate->counter ? v8_word(heap, isolate->counter + COUNTER_TO_RANDOM) : 0;
}

/* Returns false if the isolate has ended. A new one often takes all of its addresses. One whose
 * count was not found may have been collected at any time. */
static bool follow(struct v8 *v8, struct v8_isolate *isolate)
{
    struct v8_heap *heap = &v8->heap;
    if (random_of(heap, isolate) != isolate->random)
        return false;
    if (!read_list(v8, isolate)) {
        /* If the list's memory is still there, the collector may be moving it. */
        if (v8_word_at(heap, v8_word(heap, isolate->root), 0))
            v8->freed = heap->read_at;
        return false;
    }
    uint32_t count = v8_half(heap, isolate->counter);
    if (count != isolate->collections || !isolate->counter)
        v8->freed = isolate->collected = heap->read_at;
    isolate->collections = count;
    isolate->seen = heap->read_at;
    return true;
}

/* The collection may have come at any time until now, if this thread was held up while it read. */
static void note_freed(struct v8 *v8)
{
    v8_heap_advance(&v8->heap, MAX(clock_now(), v8->heap.read_at + 1));
    v8->changed = v8->freed = v8->heap.read_at;
}

void v8_advance(struct v8 *v8, uint64_t time)
{
    if (!v8_heap_advance(&v8->heap, time))
        return;
    map_free(&v8->misses);
    for (size_t i = v8->isolates.len; i--;) {
        struct v8_isolate *isolate = &v8->isolates.at[i];
        if (follow(v8, isolate))
            continue;
        v8->ended.id = isolate->id;
        v8->ended.seen = isolate->seen;
        v8->ended.collected = isolate->collected;
        v8->changed = v8->heap.read_at;
        v8_isolate_free(isolate);
        *isolate = v8->isolates.at[--v8->isolates.len];
    }
    if (v8->freed == v8->heap.read_at)
        note_freed(v8);
}

bool v8_has_successor(struct v8 *v8, const struct v8_isolate *isolate)
{
    uint64_t random;
    return isolate->counter &&
           v8_read_now(&v8->heap, isolate->counter + COUNTER_TO_RANDOM, &random, sizeof random) &&
           random != isolate->random;
}

bool v8_has_changed(struct v8 *v8, const struct v8_isolate *isolate)
{
    uint32_t count;
    return isolate->counter && v8_read_now(&v8->heap, isolate->counter, &count, sizeof count) &&
           (count != isolate->collections || v8_has_successor(v8, isolate));
}

static struct v8_isolate *add_isolate(struct v8 *v8, uint64_t start, uint64_t heap)
{
    struct v8_isolate isolate = {
        .start = start, .heap = heap, .root = start, .seen = v8->heap.read_at};
    while (!is_script_list(&v8->heap, v8_word(&v8->heap, isolate.root)))
        if ((isolate.root += 8) == start + ROOTS_WITHIN)
            return NULL;
    isolate.counter = find_counter(&v8->heap, heap);
    isolate.collections = v8_half(&v8->heap, isolate.counter);
    if (!read_list(v8, &isolate))
        return NULL;
    isolate.random = random_of(&v8->heap, &isolate);
    isolate.id = ++v8->isolates_seen;
    /* Since the sample it may have been collected, or have taken the place of another. */
    if (isolate.id > 1 || isolate.collections || !isolate.counter)
        note_freed(v8);
    isolate.collected = isolate.collections ? v8->heap.read_at : 0;
    vec_push(&v8->isolates, isolate);
    return vec_last(&v8->isolates);
}

static struct v8_isolate *known_isolate(struct v8 *v8, uint64_t heap)
{
    vec_each (isolate, &v8->isolates)
        if (isolate->heap == heap)
            return isolate;
    return NULL;
}

static struct v8_isolate *new_isolate(struct v8 *v8, uint64_t heap)
{
    for (uint64_t i = 0; i < SEARCHED_WORDS && v8->isolates.len < ISOLATES_MAX; i++) {
        uint64_t start = v8_word(&v8->heap, heap + 8 * i);
        if (start && start % 8 == 0 && heap - start >= TABLES_LEAST && heap - start < TABLES_MOST)
            return add_isolate(v8, start, heap);
    }
    return NULL;
}

/* From V8 12 the header's second word leads to a description of the page, which has the heap. */
struct v8_isolate *v8_isolate_of_page(struct v8 *v8, uint64_t address)
{
    uint64_t page = address - address % V8_PAGE, words[SEARCHED_WORDS];
    bool is_apart = v8->heap.layout.version >= 1200;
    size_t count = is_apart ? SEARCHED_WORDS : HEADER_WORDS;
    if (!v8_read(&v8->heap, is_apart ? v8_word(&v8->heap, page + 8) : page, words, 8 * count))
        return NULL;
    bool points_back = false;
    for (size_t i = 0; i < count; i++)
        points_back |= words[i] - page < V8_PAGE;
    struct v8_isolate *isolate = NULL;
    for (size_t i = 0; i < count && points_back && !isolate; i++)
        isolate = known_isolate(v8, words[i]);
    for (size_t i = 0; i < count && points_back && !isolate; i++)
        isolate = words[i] - page > V8_PAGE ? new_isolate(v8, words[i]) : NULL;
    return isolate;
}

void v8_survey(struct v8 *v8)
{
    if (v8->heap.read_at < v8->next_survey)
        return;
    AUTO(proc_maps_free) struct proc_maps maps;
    uint64_t began = clock_now();
    size_t known = v8->isolates.len;
    proc_maps(main_thread(v8->file->pid), &maps);
    vec_each (mapping, &maps.mappings) {
        uint64_t page = roundup(mapping->start, V8_PAGE);
        for (int i = 0; i < SURVEYED_PAGES && page < mapping->end; i++, page += V8_PAGE)
            if (mapping->is_writable && !mapping->inode && !mapping->is_shared)
                v8_isolate_of_page(v8, page);
    }
    /* A process that is starting has no isolate yet. */
    uint64_t now = clock_now();
    v8->next_survey = now + MAX(10 * (now - began), known ? SURVEY_EVERY : 0);
}
