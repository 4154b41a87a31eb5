/* When the JVM may have freed methods or code. What a thread was running can be freed only by a
 * collection that began later, and only by one that marks the whole heap. */
#include "libsample/base/clock.h"
#include "libsample/runtime/hotspot/jvm.h"

#include <sys/param.h>

enum {
    COUNTERS_MAX = 64 << 10, /* bytes; the JVM uses about a quarter */
};

/* Each of the counters that jstat reads has a header, its name, and its value. */
static void find_counters(struct jvm *jvm)
{
    static const char *const names[COUNTER_KINDS] = {
        [COUNTER_UNLOADS] = "java.cls.unloadedClasses",
        [COUNTER_FULL_COLLECTIONS] = "sun.gc.collector.1.invocations",
        [COUNTER_MARKINGS] = "sun.gc.collector.2.invocations"};
    struct {
        uint32_t length, name_offset, elements, type, value_offset;
    } header;
    uint64_t start = jvm_member(jvm, 0, JVM_COUNTERS, 8);
    size_t size = MIN(jvm_member(jvm, 0, JVM_COUNTERS_END, 8) - start, COUNTERS_MAX);
    AUTO_FREE char *all = must_malloc(size + 1);
    if (!jvm_read(jvm, start, all, size))
        return;
    for (size_t i = 0; i < COUNTER_KINDS; i++) {
        const char *name = names[i] ? memmem(all, size, names[i], strlen(names[i]) + 1) : NULL;
        uint64_t entry = name ? start + (uint64_t)(name - all) - sizeof header : 0;
        if (jvm_read(jvm, entry, &header, sizeof header))
            jvm->frees.counters[i].address = entry + header.value_offset;
    }
}

/* The heap and the counters are made after the first stubs, but before any method runs. */
static void find_heap(struct jvm *jvm)
{
    uint64_t heap = jvm_member(jvm, 0, JVM_JAVA_HEAP, 8);
    if (!heap || !jvm_member(jvm, 0, JVM_CODELETS, 8))
        return;
    find_counters(jvm);
    struct jvm_counter *counters = jvm->frees.counters;
    counters[COUNTER_COLLECTIONS].address = heap + jvm->fields[JVM_COLLECTIONS];
    /* Shenandoah does not count a collection as it begins. The count's neighbours, which the tables
     * leave out, change at either end of one. */
    if (jvm->options.uses_shenandoah) {
        counters[COUNTER_CAUSE].address = counters[COUNTER_COLLECTIONS].address + 8;
        counters[COUNTER_LAST_END].address = counters[COUNTER_COLLECTIONS].address - 8;
    }
}

void jvm_count_frees(struct jvm *jvm)
{
    struct jvm_frees *frees = &jvm->frees;
    if (!frees->counters[COUNTER_COLLECTIONS].address)
        find_heap(jvm);
    frees->counted = clock_now();
    for (size_t i = 0; i < COUNTER_KINDS; i++) {
        struct jvm_counter *counter = &frees->counters[i];
        uint32_t value;
        bool was_read = jvm_read(jvm, counter->address, &value, sizeof value);
        if (i == COUNTER_COLLECTIONS)
            frees->are_current = was_read;
        if (was_read && value != counter->value) {
            counter->value = value;
            counter->changed = clock_now();
        }
    }
}

bool jvm_freed_since(const struct jvm *jvm, enum blob_kind kind, uint64_t time)
{
    const struct jvm_counter *counters = jvm->frees.counters;
    uint64_t collected =
        MAX(counters[COUNTER_COLLECTIONS].changed,
            MAX(counters[COUNTER_CAUSE].changed, counters[COUNTER_LAST_END].changed));
    if (kind == BLOB_INTERPRETER || time >= collected)
        return false;
    /* With -XX:-UsePerfData, any collection may be of that kind. */
    if (!counters[COUNTER_UNLOADS].address || time < counters[COUNTER_UNLOADS].changed)
        return true;
    return kind != BLOB_METHOD && (time < counters[COUNTER_FULL_COLLECTIONS].changed ||
                                   time < counters[COUNTER_MARKINGS].changed);
}

uint32_t jvm_collections_before(struct jvm *jvm, uint64_t time)
{
    const struct jvm_counter *collections = &jvm->frees.counters[COUNTER_COLLECTIONS];
    if (time >= collections->changed)
        jvm->frees.settled = collections->value;
    return jvm->frees.settled;
}
