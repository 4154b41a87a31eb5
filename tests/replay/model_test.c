/* Random histories of tasks, spread over rings and parts, give what a simple model says. */
#include "libsample/base/clock.h"
#include "tests/replay/replay.h"

enum {
    IDS = 12, /* few, so that they are used again */
    PAGES = 10,
    PAGE = 0x1000,
    RINGS = 5,
    STEPS = 1500,
};

struct model_page {
    char image[16]; /* empty if nothing is mapped */
    uint64_t offset;
};

struct model {
    uint64_t seed, time;
    uint32_t pid_of[IDS]; /* by tid; 0 for one that is free */
    struct {
        char name[16];
        struct model_page pages[PAGES];
    } processes[IDS];
    struct buffer expected;
};

static bool has_threads(const struct model *model, uint32_t pid)
{
    for (uint32_t tid = 1; tid < IDS; tid++)
        if (model->pid_of[tid] == pid)
            return true;
    return false;
}

static void model_map(struct model *model, uint32_t pid, const char *image, size_t first,
                      size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct model_page *page = &model->processes[pid].pages[first + i];
        snprintf(page->image, sizeof page->image, "%s", image);
        page->offset = i * PAGE;
    }
}

static void step_exec(struct model *model, struct replay *r, struct task_ids task)
{
    for (uint32_t tid = 1; tid < IDS; tid++)
        if (model->pid_of[tid] == task.pid) {
            if (tid != task.tid)
                quit(r, model->time++, THREAD(task.pid, tid));
            model->pid_of[tid] = 0;
        }
    model->pid_of[task.pid] = task.pid;
    memset(&model->processes[task.pid], 0, sizeof model->processes[0]);
    char *name = model->processes[task.pid].name;
    snprintf(name, sizeof model->processes[0].name, "p%u",
             (unsigned)random_below(&model->seed, 20));
    exec(r, model->time++, task.pid, name);
    model_map(model, task.pid, name, 1, 8);
}

static void step_map(struct model *model, struct replay *r, struct task_ids task)
{
    size_t first = random_below(&model->seed, PAGES - 2), count = 1 + random_below(&model->seed, 3);
    AUTO_FREE char *name = must_asprintf("l%u.so", (unsigned)random_below(&model->seed, 20));
    map(r, model->time, task, name, first * PAGE, count * PAGE);
    model_map(model, task.pid, name, first, count);
}

static void step_fork(struct model *model, struct replay *r, struct task_ids task)
{
    uint32_t id = 2 + random_below(&model->seed, IDS - 2);
    if (model->pid_of[id] || has_threads(model, id))
        return;
    uint32_t pid = random_below(&model->seed, 2) ? id : task.pid;
    model->pid_of[id] = pid;
    if (pid == id)
        model->processes[id] = model->processes[task.pid];
    spawn(r, model->time, task, THREAD(pid, id));
}

static void step_sample(struct model *model, struct replay *r, struct task_ids task)
{
    uint64_t address = random_below(&model->seed, (uint64_t)PAGES * PAGE) & ~0x7ffU;
    sample(r, model->time, task, address);
    const char *name = model->processes[task.pid].name;
    const struct model_page *page = &model->processes[task.pid].pages[address / PAGE];
    buffer_printf(&model->expected, "%s/%u ", name, task.pid);
    if (task.tid != task.pid)
        buffer_printf(&model->expected, "%s/%u ", name, task.tid);
    buffer_printf(&model->expected, "%s+%jx\n", *page->image ? page->image : "[unmapped]",
                  (uintmax_t)(*page->image ? page->offset + address % PAGE : address));
}

static void step(struct model *model, struct replay *r)
{
    uint32_t tid;
    do
        tid = random_below(&model->seed, IDS);
    while (!model->pid_of[tid]);
    struct task_ids task = {model->pid_of[tid], tid};
    uint64_t choice = random_below(&model->seed, 16);
    if (choice == 0) {
        step_exec(model, r, task);
    } else if (choice < 3) {
        step_map(model, r, task);
    } else if (choice < 7) {
        step_fork(model, r, task);
    } else if (choice < 9 && tid != 1) {
        quit(r, model->time, task);
        model->pid_of[tid] = 0;
    } else {
        step_sample(model, r, task);
    }
}

static void push_rings(struct model *model, struct replay *r, struct buffer *rings)
{
    size_t first = random_below(&model->seed, RINGS);
    for (size_t i = 0; i < RINGS; i++)
        merge_push(&r->merge, &r->decoder.format, &rings[(first + i) % RINGS]);
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* The stream holds a new process's samples back for a moment, so their order is not compared. */
static string_vec sorted_lines(const char *text)
{
    string_vec lines = {0};
    for (size_t length; *text; text += length + 1) {
        length = strcspn(text, "\n");
        vec_push(&lines, must_asprintf("%.*s", (int)length, text));
    }
    vec_sort(&lines, compare_lines);
    return lines;
}

TEST(every_sample_has_the_task_and_the_code_that_the_model_gives)
{
    for (uint64_t trial = 1; trial <= 40; trial++) {
        REPLAY(.own_tasks = trial & 1);
        struct model model = {trial << 32, ORIGIN};
        struct buffer rings[RINGS] = {0};
        step_exec(&model, r, MAIN(1));
        advance(r, 0);
        for (int i = 0; i < STEPS; i++) {
            model.time += 1 + random_below(&model.seed, 50 * NS_PER_MS);
            r->cpu = random_below(&model.seed, RINGS);
            step(&model, r);
            buffer_add(&rings[r->cpu], r->ring.at, r->ring.len);
            r->ring.len = 0;
            if (random_below(&model.seed, 20))
                continue;
            push_rings(&model, r, rings);
            uint64_t time = model.time - random_below(&model.seed, model.time / 50 + 1);
            advance(r, time);
            if (random_below(&model.seed, 4))
                stream_flush(r->stream);
            else
                rotate(r, time);
        }
        push_rings(&model, r, rings);
        AUTO(string_vec_free) string_vec got = sorted_lines(finish(r));
        AUTO(string_vec_free) string_vec expected = sorted_lines(buffer_text(&model.expected));
        assert_int_equal(got.len, expected.len);
        for (size_t i = 0; i < got.len; i++)
            assert_string_equal(got.at[i], expected.at[i]);
        buffer_free(&model.expected);
        for (size_t i = 0; i < RINGS; i++)
            buffer_free(&rings[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_sample_has_the_task_and_the_code_that_the_model_gives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
