/* Which programs can load the heap's library. The files are changed copies of the shell. */
#include "libsample/base/file.h"
#include "record/source/heap/program.h"
#include "record/source/heap/system.h"
#include "tests/unit/unit.h"

#include <elf.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

static enum heap_obstacle obstacle_of(const void *bytes, size_t size, mode_t mode)
{
    AUTO_CLOSE int fd = memfd_create("program", 0);
    assert_true(file_write(fd, bytes, size));
    assert_int_equal(fchmod(fd, mode), 0);
    AUTO_FREE char *path = must_asprintf("/proc/self/fd/%d", fd);
    return heap_check_file(path, NULL).obstacle;
}

static enum heap_obstacle obstacle_of_text(const char *text)
{
    return obstacle_of(text, strlen(text), 0755);
}

TEST(the_header_and_the_mode_can_each_be_in_the_way)
{
    AUTO(buffer_free) struct buffer shell = {0};
    AUTO_CLOSE int fd = file_open_regular("/bin/sh");
    assert_true(file_read(fd, &shell, SIZE_MAX));
    Elf64_Ehdr *header = (Elf64_Ehdr *)shell.at;
    Elf64_Phdr *loader = (Elf64_Phdr *)(shell.at + header->e_phoff);
    while (loader->p_type != PT_INTERP)
        loader++;
    assert_true(obstacle_of(shell.at, shell.len, 0755) <= OBSTACLE_OWN_MALLOC);
    assert_int_equal(obstacle_of(shell.at, shell.len, 0644), OBSTACLE_NO_PROGRAM);
    assert_int_equal(obstacle_of(shell.at, shell.len, 04755), OBSTACLE_PRIVILEGED);
    memcpy(shell.at + loader->p_offset, "/bin/sh", sizeof "/bin/sh");
    assert_int_equal(obstacle_of(shell.at, shell.len, 0755), OBSTACLE_OTHER_LIBC);
    loader->p_type = PT_NULL;
    assert_int_equal(obstacle_of(shell.at, shell.len, 0755), OBSTACLE_STATIC);
    header->e_ident[EI_CLASS] = ELFCLASS32;
    assert_int_equal(obstacle_of(shell.at, shell.len, 0755), OBSTACLE_FOREIGN);
}

TEST(a_script_is_judged_by_its_interpreter)
{
    assert_int_equal(obstacle_of_text("#! /usr/bin/env\tanything\n"), OBSTACLE_NONE);
    assert_int_equal(obstacle_of_text("#!/nowhere\n"), OBSTACLE_NO_PROGRAM);
    assert_true(obstacle_of_text("echo for the shell\n") <= OBSTACLE_OWN_MALLOC);
    assert_int_equal(obstacle_of("MZ\0\0", 4, 0755), OBSTACLE_FOREIGN);
}

TEST(a_command_is_found_as_execvp_finds_it)
{
    assert_int_equal(heap_check_command("env", "/nowhere::/usr/bin", NULL).obstacle, OBSTACLE_NONE);
    assert_int_equal(heap_check_command("env", NULL, NULL).obstacle, OBSTACLE_NONE);
    assert_int_equal(heap_check_command("env", "/nowhere", NULL).obstacle, OBSTACLE_NO_PROGRAM);
    assert_int_equal(heap_check_command("bin", "/usr", NULL).obstacle, OBSTACLE_NO_PROGRAM);
}

TEST(the_users_own_preload_counts_and_stays_behind_ours)
{
    const char *env = "/usr/bin/env";
    assert_int_equal(heap_check_file(env, "/lib/libasan.so.8").obstacle, OBSTACLE_SANITIZER);
    assert_int_equal(heap_check_file(env, "/proc/7/fd/9").obstacle, OBSTACLE_RECORDED);
    struct heap_verdict verdict = heap_check_file(env, "libjemalloc.so.2");
    struct heap_setup setup = {.libraries = {[ALLOCATOR_JEMALLOC] = "/ours"}};
    char text[HEAP_PRELOAD_ROOM + 8];
    verdict.needs_libdl = true;
    heap_write_preload(text, &setup, verdict, "theirs");
    assert_string_equal(text, "LD_PRELOAD=/ours libdl.so.2:theirs");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_header_and_the_mode_can_each_be_in_the_way),
        cmocka_unit_test(a_script_is_judged_by_its_interpreter),
        cmocka_unit_test(a_command_is_found_as_execvp_finds_it),
        cmocka_unit_test(the_users_own_preload_counts_and_stays_behind_ours),
    };
    if (!HAS_HEAP_LIBRARY)
        return puts("1..0 # SKIP the library is not written for this machine") < 0;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
