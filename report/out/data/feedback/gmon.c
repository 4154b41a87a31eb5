/* --format=gmon: gprof's gmon.out. It has a histogram of addresses and, in place of counts of
 * calls, the number of samples whose stacks have each call. */
#include "report/out/data/feedback/program.h"

#include "libsample/base/intern.h"

#include <math.h>

enum {
    TAG_HISTOGRAM,
    TAG_ARC,
    BIN_BYTES = 2, /* the finest that gprof can tell */
    BINS = 128,    /* in one record; only those that have samples are written */
    STRETCH_BYTES = BINS * BIN_BYTES,
};

struct gmon_writer {
    FILE *out;
    const struct program_counts *counts;
    size_t address_size;
    uint32_t rate;
    char unit[16]; /* its name, and in the last byte its letter */
};

static void put(const struct gmon_writer *writer, uint64_t value, size_t size)
{
    bool big = binary_is_big_endian(writer->counts->binary);
    for (size_t i = 0; i < size; i++)
        putc((int)(value >> 8 * (big ? size - 1 - i : i) & 0xff), writer->out);
}

/* A bin has 16 bits, and gprof adds up the records of one range. */
static void put_stretch(const struct gmon_writer *writer, uint64_t start, uint64_t *bins)
{
    for (bool more = true; more;) {
        put(writer, TAG_HISTOGRAM, 1);
        put(writer, start, writer->address_size);
        put(writer, start + STRETCH_BYTES, writer->address_size);
        put(writer, BINS, 4);
        put(writer, writer->rate, 4);
        fwrite(writer->unit, sizeof writer->unit, 1, writer->out);
        more = false;
        for (size_t i = 0; i < BINS; i++) {
            uint64_t part = bins[i] < UINT16_MAX ? bins[i] : UINT16_MAX;
            put(writer, part, 2);
            more |= (bins[i] -= part) != 0;
        }
    }
}

static void put_histogram(const struct gmon_writer *writer)
{
    const struct address_count *next = writer->counts->addresses.at,
                               *end = next + writer->counts->addresses.len;
    while (next < end) {
        uint64_t bins[BINS] = {0}, start = next->frame->address / STRETCH_BYTES * STRETCH_BYTES;
        for (; next < end && next->frame->address - start < STRETCH_BYTES; next++) {
            uint64_t *bin = &bins[(next->frame->address - start) / BIN_BYTES];
            *bin = (uint64_t)fmin((double)*bin + (double)next->count, INT32_MAX);
        }
        put_stretch(writer, start, bins);
    }
}

static void put_arcs(const struct gmon_writer *writer)
{
    const struct selection *selection = writer->counts->selection;
    AUTO_FREE uint64_t *totals = must_calloc(selection->stacks.len + 1, sizeof *totals);
    vec_each (cell, &selection->cells)
        totals[cell->stack] = sum_of(totals[cell->stack], program_count_of(writer->counts, cell));
    AUTO(interner_free) struct interner arcs = {0};
    AUTO_VEC VEC(uint64_t) sums = {0};
    for (uint32_t id = (uint32_t)selection->stacks.len; id--;) {
        uint32_t parent = selection->stacks.at[id].parent;
        if (parent == NO_ID || !totals[id])
            continue;
        totals[parent] = sum_of(totals[parent], totals[id]);
        const struct profile_frame *caller = selection_leaf(selection, parent),
                                   *callee = selection_leaf(selection, id);
        const struct profile_function *function = &selection->functions.at[callee->function];
        if (caller->image != writer->counts->image || callee->image != caller->image ||
            function->inlined || !function->named)
            continue;
        uint32_t row =
            intern(&arcs, (uint64_t[]){caller->address, function->address}, 2 * sizeof(uint64_t));
        vec_extend(&sums, (size_t)row + 1);
        sums.at[row] = sum_of(sums.at[row], totals[id]);
    }
    for (uint32_t row = 0; row < sums.len; row++) {
        const uint64_t *ends = (const void *)interned(&arcs, row);
        put(writer, TAG_ARC, 1);
        put(writer, ends[0], writer->address_size);
        put(writer, ends[1], writer->address_size);
        put(writer, sums.at[row] < UINT32_MAX ? sums.at[row] : UINT32_MAX, 4);
    }
    /* gprof refuses a file without calls, unless it is asked for the flat profile alone. */
    if (!sums.len) {
        put(writer, TAG_ARC, 1);
        put(writer, 0, writer->address_size);
        put(writer, 0, writer->address_size);
        put(writer, 0, 4);
    }
}

bool gmon_write(const struct report *report, struct error *error)
{
    AUTO(program_counts_free) struct program_counts counts;
    if (!program_counts_build(&counts, report->selection, "gmon", error))
        return false;
    struct gmon_writer writer = {report->out, &counts, binary_is_64bit(counts.binary) ? 8 : 4, 1,
                                 "samples"};
    double per_second = counts.per_weight * 1e9;
    /* The rate is a whole number, so a slow clock is better told in samples. */
    if (!strcmp(selection_main(report->selection)->is.unit, "ns") && per_second > 50 &&
        per_second < INT32_MAX) {
        writer.rate = (uint32_t)round(per_second);
        memcpy(writer.unit, "seconds", sizeof "seconds");
    }
    writer.unit[sizeof writer.unit - 1] = 's';
    fputs("gmon", writer.out);
    put(&writer, 1, 4); /* the version */
    for (int spare = 0; spare < 3; spare++)
        put(&writer, 0, 4);
    put_histogram(&writer);
    put_arcs(&writer);
    return true;
}
