#include "libsample/base/cpulist.h"

#include "libsample/base/file.h"
#include "libsample/base/parse.h"

#include <errno.h>
#include <sched.h>

/* Where the CPU is, or belongs. */
static size_t position(const struct cpulist *list, struct cpu cpu)
{
    size_t low = 0;
    for (size_t high = list->len; low < high;) {
        size_t middle = (low + high) / 2;
        if (list->at[middle].number < cpu.number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool cpulist_has(const struct cpulist *list, struct cpu cpu)
{
    size_t i = position(list, cpu);
    return i < list->len && list->at[i].number == cpu.number;
}

void cpulist_add(struct cpulist *list, struct cpu cpu)
{
    if (cpulist_has(list, cpu))
        return;
    size_t i = position(list, cpu);
    vec_push(list, cpu);
    memmove(list->at + i + 1, list->at + i, (list->len - 1 - i) * sizeof cpu);
    list->at[i] = cpu;
}

bool cpulist_parse(struct cpulist *list, const char *text, struct error *error)
{
    AUTO(string_vec_free) string_vec ranges = {0};
    parse_list(text, &ranges);
    vec_each (range, &ranges) {
        char *to = *range;
        const char *from = strsep(&to, "-");
        uint64_t first, last;
        if (!parse_number(from, 0, CPU_NUMBER_MAX, &first, error) ||
            !parse_number(to ? to : from, first, CPU_NUMBER_MAX, &last, error))
            return error_set(error, EINVAL, "'%s' is not a list of CPUs; write it like 0,2-3",
                             text);
        for (; first <= last; first++)
            cpulist_add(list, (struct cpu){(int)first});
    }
    return true;
}

bool cpulist_read(struct cpulist *list, const char *path, struct error *error)
{
    AUTO_FREE char *text = file_text("%s", path);
    if (!text)
        return error_errno(error, "cannot read %s", path);
    return cpulist_parse(list, text, error) || error_prefix(error, "%s", path);
}

/* A task may widen its own affinity, so this asks for every CPU and sees which ones it gets. */
static bool add_usable(struct cpulist *list, struct error *error)
{
    size_t size = CPU_ALLOC_SIZE(CPU_NUMBER_MAX + 1);
    AUTO_FREE cpu_set_t *before = must_malloc(size), *widest = must_malloc(size);
    memset(widest, 0xff, size);
    if (sched_getaffinity(0, size, before) != 0 || sched_setaffinity(0, size, widest) != 0 ||
        sched_getaffinity(0, size, widest) != 0 || sched_setaffinity(0, size, before) != 0)
        return error_errno(error, "cannot list the CPUs without /sys; mount it");
    for (int number = 0; number <= CPU_NUMBER_MAX; number++)
        if (CPU_ISSET_S(number, size, widest))
            cpulist_add(list, (struct cpu){number});
    return true;
}

bool cpulist_online(struct cpulist *list, struct error *error)
{
    return cpulist_read(list, CPUS_ONLINE, error) ||
           (error->code == ENOENT && add_usable(list, error));
}

char *cpulist_format(const struct cpulist *list)
{
    struct buffer text = {0};
    for (size_t i = 0; i < list->len; i++) {
        size_t first = i;
        while (i + 1 < list->len && list->at[i + 1].number == list->at[i].number + 1)
            i++;
        buffer_printf(&text, "%s%d", first ? "," : "", list->at[first].number);
        if (i > first)
            buffer_printf(&text, "-%d", list->at[i].number);
    }
    return buffer_text(&text);
}

void cpulist_free(struct cpulist *list)
{
    vec_free(list);
}
