#include "tests/unit/forge.h"

#include "libsample/format/writer.h"
#include "report/cli/options.h"
#include "report/cli/outputs.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <jansson.h>

enum {
    FUNCTION_SIZE = 0x40
};

void forge_begin(struct forge *forge, struct sink *sink)
{
    static uint64_t runs;
    forge->sink = sink;
    SINK_PUT(sink, RECORD_RUN, .run = {++runs, .started = forge->started});
    for (size_t i = 0; i < COUNT_OF(forge->meta) && forge->meta[i][0]; i++)
        SINK_PUT(sink, RECORD_META, .meta = {forge->meta[i][0], forge->meta[i][1]});
    if (forge->label[0])
        SINK_PUT(sink, RECORD_LABEL, .label = {forge->label[0], forge->label[1]});
    if (!forge->events[0].name)
        forge->events[0] = (struct record_event){"cpu-clock", "cpu-clock", "ns", EVENT_STACKS};
    for (size_t i = 0; i < COUNT_OF(forge->events) && forge->events[i].name; i++)
        SINK_PUT(sink, RECORD_EVENT, .event = forge->events[i]);

    const uint8_t id[20] = {1, forge->build};
    const char *task = forge->task ? forge->task : "app";
    SINK_PUT(sink, RECORD_IMAGE,
             .image = {IMAGE_FILE, forge->image ? forge->image : "/nowhere/app", {id, sizeof id}});
    SINK_PUT(sink, RECORD_PROCESS, .process = {100, 0, task});
    SINK_PUT(sink, RECORD_THREAD, .thread = {0, 100, task});
    if (!forge->sample.weight)
        forge->sample.weight = 1000;
}

void forge_create(struct forge *forge, const char *path)
{
    forge->fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    assert_true(forge->fd >= 0);
    forge->writer = writer_new(forge->fd);
    forge_begin(forge, writer_sink(forge->writer));
}

static uint32_t image_of(struct forge *forge, const char *path)
{
    size_t known = forge->paths.items.len;
    uint32_t row = 1 + intern_string(&forge->paths, path);
    struct record_image image = {IMAGE_FILE, path};
    if (*path == '[')
        image.kind = strcmp(path, "[kernel]") == 0 ? IMAGE_KERNEL : IMAGE_JIT;
    else if (*path == '<' || strstr(path, ".py"))
        image = (struct record_image){IMAGE_INTERPRETED, path, .base = forge->interpreter};
    else if (strstr(path, "/bin/python"))
        forge->interpreter = row;
    if (row > known)
        SINK_PUT(forge->sink, RECORD_IMAGE, .image = image);
    return row;
}

static uint32_t frame_of(struct forge *forge, const char *name)
{
    size_t known = forge->names.items.len;
    uint32_t frame = intern_string(&forge->names, name), image = 0;
    uint64_t offset = ((uint64_t)frame + forge->build + 1) * FUNCTION_SIZE;
    if (frame < known)
        return frame;
    AUTO_FREE char *path = must_memdup(name, strcspn(name, "!"));
    if (strncmp(name, "k:", 2) == 0) {
        image = image_of(forge, "[kernel]");
        name += 2;
    } else if (strchr("/[<", *name) && name[strlen(path)]) {
        image = image_of(forge, path);
        name += strlen(path) + 1;
    }
    SINK_PUT(forge->sink, RECORD_SYMBOL, .symbol = {image, offset, FUNCTION_SIZE, 0, name});
    SINK_PUT(forge->sink, RECORD_FRAME, .frame = {image, offset + 4});
    return frame;
}

uint32_t forge_stack(struct forge *forge, const char *stack)
{
    AUTO_FREE char *copy = must_strdup(stack);
    uint32_t id = NO_ID;
    for (char *rest = copy; rest;) {
        struct record_stack next = {id, frame_of(forge, strsep(&rest, ";"))};
        uint32_t fresh = (uint32_t)forge->stacks.len;
        id = map_intern(&forge->stacks, map_pair(next.parent, next.frame), fresh);
        if (id == fresh)
            SINK_PUT(forge->sink, RECORD_STACK, .stack = next);
    }
    return id;
}

void forge_samples(struct forge *forge, const char *stack, unsigned count)
{
    struct record sample = {RECORD_SAMPLE, .sample = forge->sample};
    sample.sample.stack = forge_stack(forge, stack);
    while (count--)
        forge->sink->put(forge->sink, &sample);
}

void forge_end(struct forge *forge, uint32_t status)
{
    SINK_PUT(forge->sink, RECORD_END, .end = {forge->sample.time, END_EXITED, status});
    interner_free(&forge->names);
    interner_free(&forge->paths);
    map_free(&forge->stacks);
    if (forge->writer) {
        struct error error;
        assert_true(writer_flush(forge->writer, &error));
        writer_free(forge->writer);
        close(forge->fd);
    }
}

int forge_enter_folder(void **state)
{
    *state = must_strdup("/tmp/oprep-test.XXXXXX");
    return mkdtemp(*state) ? chdir(*state) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int forge_leave_folder(void **state)
{
    AUTO_FREE char *folder = *state;
    return chdir("/") || nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

char *forge_report(const char *arguments)
{
    AUTO_FREE char *line = must_asprintf("oprep %s", arguments);
    glob_t words = {0};
    int flags = GLOB_NOCHECK;
    for (char *rest = line; rest; flags |= GLOB_APPEND)
        assert_int_equal(glob(strsep(&rest, " "), flags, NULL, &words), 0);

    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    struct error error;
    bool answered;
    AUTO(request_free) struct request request = {0};
    AUTO(outcome_free) struct outcome outcome = {0};
    bool parsed = options_read((int)words.gl_pathc, words.gl_pathv, &request, &answered, &error);
    request.print.colour = false;
    if (!parsed || !outputs_write(out, &request, &outcome, &error))
        fprintf(out, "error: %s\n", error.text);
    vec_each (warning, &outcome.warnings)
        fprintf(out, "warning: %s\n", *warning);
    if (outcome.why)
        fprintf(out, "gate: %s\n", outcome.why);
    fclose(out);
    globfree(&words);
    return text;
}

void assert_prints(const char *arguments, const char *text)
{
    AUTO_FREE char *report = forge_report(arguments);
    *(strstr(report, "warning: ") ?: strchr(report, 0)) = 0;
    assert_string_equal(report, text);
}

json_t *forge_json(const char *arguments)
{
    AUTO_FREE char *line = must_asprintf("--format=json %s", arguments);
    AUTO_FREE char *text = forge_report(line);
    json_t *report = json_loads(text, 0, NULL);
    if (!report)
        fail_msg("not JSON: %s", text);
    return report;
}

void forge_expect(const char *arguments, const char *text, bool wanted)
{
    AUTO_FREE char *report = forge_report(arguments);
    if ((strstr(report, text) != NULL) == wanted)
        return;
    fprintf(stderr, "oprep %s %s \"%s\":\n%s", arguments, wanted ? "lacks" : "has", text, report);
    fail();
}
