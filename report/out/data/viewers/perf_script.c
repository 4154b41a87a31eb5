/* --format=perf-script: each sample and its stack, as `perf script` prints them. */
#include "report/out/report.h"

#include "libsample/base/clock.h"
#include "libsample/base/text.h"

#include <inttypes.h>

static char *frame_line(const struct selection *selection, const struct profile_frame *frame)
{
    const struct profile_function *function = &selection->functions.at[frame->function];
    const struct record_image *image = &selection->images.at[frame->image].is;
    struct buffer line = {0};
    /* Readers of this text look a binary's functions up by their names, and add up namesakes. */
    const char *name = image->kind == IMAGE_FILE ? function->name : function->label;
    /* The flame graph scripts drop a frame whose name starts with a bracket. */
    bool is_anonymous =
        starts_with(name, "(anonymous) ") || starts_with(name, "(anonymous namespace)::");
    buffer_printf(&line, "%16" PRIx64 " %s%s", frame->address, is_anonymous ? "{anonymous}" : "",
                  is_anonymous ? strchr(name, ')') + 1 : name);
    /* A function that goes by IMAGE+0xSTART needs its offset too, as readers cut the last one off.
     */
    if (!function->inlined && function->size && frame->address >= function->address)
        buffer_printf(&line, "+0x%" PRIx64, frame->address - function->address);
    buffer_printf(&line, " (%s)",
                  function->inlined             ? "inlined"
                  : image->kind == IMAGE_KERNEL ? "[kernel.kallsyms]"
                                                : image->path);
    AUTO_FREE char *untrusted = buffer_text(&line);
    return text_printable(untrusted);
}

static void print_heading(FILE *out, const struct selection *selection,
                          const struct profile_context *context, uint64_t time, uint64_t weight)
{
    const struct profile_thread *thread = &selection->threads.at[context->thread];
    /* Readers take a line that starts with a blank for a frame, and one with # for a comment. */
    if (!*thread->name || strchr(" #", *thread->name))
        putc('_', out);
    text_print(out, thread->name);
    fprintf(out, " %" PRIu32 "/%" PRIu32, selection->processes.at[context->process].pid,
            thread->tid);
    if (context->cpu != NO_ID)
        fprintf(out, " [%03" PRIu32 "]", context->cpu);
    fprintf(out, " %" PRIu64 ".%06" PRIu64 ": %" PRIu64 " ", time / NS_PER_S,
            time % NS_PER_S / NS_PER_US, weight);
    text_print(out, selection->events.at[context->event].is.name);
    fputs(":\n", out);
}

bool perf_script_write(const struct report *report, struct error *error)
{
    (void)error;
    const struct selection *selection = report->selection;
    AUTO(string_vec_free) string_vec lines = {0};
    vec_extend(&lines, selection->frames.len);
    selection_time_memory(report->selection);
    selection_order_in_time(report->selection);
    vec_each (sample, &selection->timed) {
        const struct profile_cell *cell = &selection->cells.at[sample->sum];
        if (ferror(report->out))
            break;
        print_heading(report->out, selection, &selection->contexts.at[cell->context], sample->time,
                      sample->amount.weight);
        for (uint32_t stack = cell->stack; stack != NO_ID;
             stack = selection->stacks.at[stack].parent) {
            uint32_t frame = selection->stacks.at[stack].frame;
            if (!lines.at[frame])
                lines.at[frame] = frame_line(selection, &selection->frames.at[frame]);
            fprintf(report->out, "\t%s\n", lines.at[frame]);
        }
        putc('\n', report->out);
    }
    return true;
}
