/* Looks and samples give waits their calls, targets and timeouts. */
#include "libsample/base/clock.h"
#include "tests/replay/replay.h"

#include <elf.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#define MS NS_PER_MS
#define STACK_TOP (UINT64_C(1) << 41)

static struct replay *new_replay(struct stream_config config)
{
    config.off_cpu_event = OFF_CPU;
    config.machine = EM_X86_64;
    struct replay *r = replay_new(config, (struct perf_event_attr){.comm_exec = 1});
    exec(r, 10, 7, "app");
    return r;
}

/* The kernel's sample of a switch in a call, whose stack starts with a timespec of 2 ms. */
static void block_in(struct replay *r, uint64_t time, struct proc_syscall call)
{
    static uint64_t chains[512];
    static const int64_t stack[2] = {0, 2 * MS};
    chains[call.number] = 0xffffffff81000000 + (uint64_t)call.number;
    uint64_t registers[17] = {
        [5] = call.arguments[0],  [4] = call.arguments[1], [3] = call.arguments[2],
        [11] = call.arguments[3], [7] = STACK_TOP,         [8] = 0x1001};
    EVENT(r, TIMED_SAMPLE, .mode = MODE_KERNEL, .time = time, .pid = 7, .tid = 7,
          .sample = {.event = OFF_CPU,
                     .ip = chains[call.number],
                     .has_chain = true,
                     .is_64bit = true,
                     .user = {0xff01ff, registers, (const uint8_t *)stack, 16, 16},
                     .chain_parts = 1,
                     .chain = {{cursor_over_le(&chains[call.number], 8), MODE_KERNEL, true}}});
    switch_task(r, time + 1, MAIN(7), PERF_RECORD_MISC_SWITCH_OUT);
}

static void look(struct replay *r, uint64_t time, struct proc_syscall call, const char *target,
                 uint64_t timeout)
{
    call.sp = STACK_TOP;
    call.pc = 0x1001;
    EVENT(r, TIMED_CALL, .time = time, .pid = 7, .tid = 7, .call = {call, target, {timeout}});
}

/* The call of each wait so far in this part, with a ! if it timed out. */
static const char *calls_of(struct replay *r)
{
    static char text[1024];
    const char *by_id[16] = {"-"};
    size_t length = 0;
    advance(r, UINT32_MAX);
    vec_each (record, &r->samples) {
        const struct record_wait *wait = &record->wait;
        assert_true(!wait->call_text == !!by_id[wait->call]);
        by_id[wait->call] = wait->call_text ?: by_id[wait->call];
        length += (size_t)snprintf(text + length, sizeof text - length, "%s%s;", by_id[wait->call],
                                   wait->ending == ENDING_TIMEOUT ? "!" : "");
    }
    return text;
}

/* Each letter is a wait for descriptor 3 that a look sees, and each dot one that none does. */
static const char *calls_of_syncs(const char *waits)
{
    AUTO(replay_free) struct replay *r = new_replay((struct stream_config){0});
    for (uint64_t i = 0; waits[i]; i++) {
        struct proc_syscall call = {SYS_fsync, {waits[i] == '4' ? 4 : 3}};
        block_in(r, (i + 1) * MS, call);
        if (waits[i] >= 'a')
            look(r, (i + 1) * MS + 10, call, (char[]){'/', waits[i], 0}, 0);
        switch_task(r, (i + 1) * MS + 20, MAIN(7), 0);
    }
    return calls_of(r);
}

TEST(a_short_wait_gets_a_target_only_after_looks_have_agreed_on_it)
{
    assert_string_equal(strstr(calls_of_syncs("aaaaaaaab.b."), "fsync /b"),
                        "fsync /b;fsync;fsync /b;fsync /b;");
    assert_string_equal(calls_of_syncs(".a.a.4b.bb.b."),
                        "-;fsync /a;fsync;fsync /a;fsync /a;fsync;fsync /b;fsync;"
                        "fsync /b;fsync /b;fsync;fsync /b;fsync /b;");
}

TEST(a_wait_times_out_by_the_argument_in_its_own_sample)
{
    AUTO(replay_free) struct replay *r = new_replay((struct stream_config){.has_wakers = true});
    struct proc_syscall call = {SYS_futex, {0x5000, FUTEX_WAIT_PRIVATE, 0, STACK_TOP}};
    const uint64_t lengths[] = {2 * MS, 2 * MS + 50000, MS, 9 * MS};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        block_in(r, (i + 1) * 10 * MS, call);
        if (!i)
            look(r, 11 * MS, call, "", 2 * MS);
        switch_task(r, (i + 1) * 10 * MS + lengths[i], MAIN(7), 0);
    }
    call.arguments[3] = 0;
    block_in(r, 60 * MS, call);
    switch_task(r, 62 * MS, MAIN(7), 0);
    assert_string_equal(calls_of(r), "futex!;futex!;futex;futex!;futex;");
}

TEST(without_wakers_a_wait_that_ends_long_after_its_deadline_may_have_been_woken)
{
    AUTO(replay_free) struct replay *r = new_replay((struct stream_config){0});
    const uint64_t lengths[] = {2 * MS + 50000, 19 * MS / 10, 9 * MS};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        uint64_t time = (i + 1) * 10 * MS;
        switch_task(r, time, MAIN(7), PERF_RECORD_MISC_SWITCH_OUT);
        look(r, time + MS, (struct proc_syscall){SYS_ppoll}, "[::1]:80", 2 * MS);
        switch_task(r, time + lengths[i], MAIN(7), 0);
    }
    assert_string_equal(calls_of(r), "ppoll [::1]:80!;ppoll [::1]:80;ppoll [::1]:80;");
}

TEST(a_call_is_defined_again_in_the_part_that_its_wait_lasts_into)
{
    AUTO(replay_free) struct replay *r = new_replay((struct stream_config){0});
    switch_task(r, MS, MAIN(7), PERF_RECORD_MISC_SWITCH_OUT);
    look(r, 2 * MS, (struct proc_syscall){SYS_read}, "pipe:[5]", 0);
    advance(r, 3 * MS);
    stream_end_part(r->stream);
    replay_close_part(r);
    stream_restart(r->stream);
    switch_task(r, 4 * MS, MAIN(7), 0);
    assert_string_equal(calls_of(r), "read pipe:[5];");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_short_wait_gets_a_target_only_after_looks_have_agreed_on_it),
        cmocka_unit_test(a_wait_times_out_by_the_argument_in_its_own_sample),
        cmocka_unit_test(
            without_wakers_a_wait_that_ends_long_after_its_deadline_may_have_been_woken),
        cmocka_unit_test(a_call_is_defined_again_in_the_part_that_its_wait_lasts_into),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
