#include "tests/unit/tracee.h"

#include "libsample/elf/binary.h"
#include "tests/unit/unit.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

static const struct unwind_abi *host_abi(void)
{
    return unwind_abi(unwind_host_machine(), sizeof(void *) == 8);
}

static struct tracee_map *find_map(struct tracee *tracee, uint64_t address)
{
    vec_each (map, &tracee->maps) {
        if (map->start <= address && address < map->end)
            return map;
    }
    return NULL;
}

static struct binary *read_vdso(const struct tracee *tracee, const struct tracee_map *map)
{
    struct error error;
    size_t size = map->end - map->start;
    AUTO_FREE void *bytes = must_calloc(1, size);
    AUTO_FREE char *name = must_asprintf("/proc/%d/mem", tracee->pid);
    AUTO_CLOSE int memory = open(name, O_RDONLY | O_CLOEXEC);
    assert_int_equal(pread(memory, bytes, size, (off_t)map->start), size);
    return binary_from_memory(bytes, size, "[vdso]", &error);
}

static void read_maps(struct tracee *tracee)
{
    AUTO_FREE char *name = must_asprintf("/proc/%d/maps", tracee->pid);
    FILE *maps = fopen(name, "re");
    assert_non_null(maps);
    for (char line[4096]; fgets(line, sizeof line, maps);) {
        struct tracee_map map = {0};
        char modes[5], path[4096] = "";
        struct error error;
        sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %4095[^\n]", &map.start,
               &map.end, modes, &map.offset, path);
        if (modes[2] != 'x' || find_map(tracee, map.start))
            continue;
        map.binary = strcmp(path, "[vdso]") ? binary_open(path, &error) : read_vdso(tracee, &map);
        map.table = map.binary ? unwind_table_new(map.binary) : NULL;
        vec_push(&tracee->maps, map);
    }
    fclose(maps);
}

static struct unwind_table *locate(struct unwind_space *space, uint64_t address, uint64_t *offset)
{
    const struct tracee_map *map = find_map(CONTAINER_OF(space, struct tracee, space), address);
    *offset = map ? address - map->start + map->offset : 0;
    return map ? map->table : NULL;
}

static bool is_anonymous(struct unwind_space *space, uint64_t word)
{
    const struct tracee_map *map = find_map(CONTAINER_OF(space, struct tracee, space), word);
    return map && !map->table;
}

static struct unwind_site site(struct unwind_space *space, uint64_t address)
{
    struct tracee *tracee = CONTAINER_OF(space, struct tracee, space);
    uint32_t frame = map_intern(&tracee->frames, address, (uint32_t)tracee->sites.len);
    if (frame < tracee->sites.len)
        return tracee->sites.at[frame];
    if (!find_map(tracee, address))
        read_maps(tracee);
    uint64_t offset;
    struct unwind_table *table = locate(space, address, &offset);
    struct unwind_site fresh = {table ? unwind_rule_at(table, offset) : NULL, frame,
                                UNWIND_CODE_FILE, UINT64_MAX};
    if (!table)
        fresh.code = find_map(tracee, address) ? UNWIND_CODE_ANONYMOUS : UNWIND_CODE_UNMAPPED;
    vec_push(&tracee->addresses, address);
    vec_push(&tracee->sites, fresh);
    return fresh;
}

struct tracee *tracee_start(void (*body)(const void *argument), const void *argument)
{
    if (!host_abi())
        return NULL;
    pid_t pid = fork();
    if (!pid) {
        dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
        if (!ptrace(PTRACE_TRACEME, 0, 0, 0) && !raise(SIGSTOP))
            body(argument);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(pid, &status, 0), pid);
    if (!WIFSTOPPED(status))
        return NULL;
    ptrace(PTRACE_SETOPTIONS, pid, 0, PTRACE_O_EXITKILL);
    struct tracee *tracee = must_calloc(1, sizeof *tracee);
    tracee->space =
        (struct unwind_space){site, locate, .rows = tracee->rows, .is_anonymous = is_anonymous};
    tracee->pid = pid;
    return tracee;
}

bool tracee_run(struct tracee *tracee, int request, unsigned us)
{
    ptrace(request, tracee->pid, 0, 0);
    if (us) {
        usleep(us);
        kill(tracee->pid, SIGSTOP);
    }
    for (int status; waitpid(tracee->pid, &status, 0) > 0 && WIFSTOPPED(status);) {
        if (WSTOPSIG(status) == SIGSTOP || WSTOPSIG(status) == SIGTRAP)
            return true;
        ptrace(request, tracee->pid, 0, (long)WSTOPSIG(status));
    }
    tracee->pid = 0;
    return false;
}

/* Where ptrace has the register of a bit in perf's mask. Only x86 orders them differently. */
static size_t ptrace_index(int bit)
{
    static const uint8_t x86[] = {10, 5, 11, 12, 13, 14, 4, 19, 16, [16] = 9, 8, 7, 6, 3, 2, 1, 0};
    return unwind_host_machine() == EM_X86_64 ? x86[bit] : (size_t)bit;
}

void tracee_capture(struct tracee *tracee)
{
    uint64_t all[64], mask = unwind_register_mask(host_abi());
    struct iovec set = {all, sizeof all};
    assert_false(ptrace(PTRACE_GETREGSET, tracee->pid, NT_PRSTATUS, &set));
    tracee->is_64bit = set.iov_len != 17 * sizeof(uint32_t);
    if (!tracee->is_64bit) {
        /* Where 32-bit x86 has each of the registers that perf numbers 0 to 8. */
        static const uint8_t order[] = {6, 0, 1, 2, 3, 4, 5, 15, 12};
        uint32_t narrow[17];
        memcpy(narrow, all, sizeof narrow);
        for (int bit = 0; bit < (int)sizeof order; bit++)
            all[ptrace_index(bit)] = narrow[order[bit]];
    }
    size_t count = 0;
    for (uint64_t left = mask; left; left &= left - 1)
        tracee->registers[count++] = all[ptrace_index(__builtin_ctzll(left))];
    uint32_t machine = unwind_host_machine();
    tracee->pc = all[machine == EM_X86_64 ? 16 : 32];
    tracee->sp = all[machine == EM_X86_64 ? 19 : machine == EM_AARCH64 ? 31 : 1];
    ssize_t valid = process_vm_readv(
        tracee->pid, &(struct iovec){tracee->stack, sizeof tracee->stack}, 1,
        &(struct iovec){(void *)(uintptr_t)tracee->sp, sizeof tracee->stack}, 1, 0);
    tracee->sample = (struct unwind_sample){mask, tracee->registers, tracee->stack,
                                            valid > 0 ? (size_t)valid : 0, sizeof tracee->stack};
}

enum unwind_end tracee_walk(struct tracee *tracee)
{
    if (tracee->only_sp_and_pc)
        unwind_sample_at(host_abi(), tracee->sp, tracee->pc, tracee->registers, &tracee->sample);
    uint32_t frames[TRACEE_DEPTH];
    if (!tracee->maps.len)
        read_maps(tracee);
    const struct unwind_abi *abi = unwind_abi(unwind_host_machine(), tracee->is_64bit);
    tracee->space.version = 0;
    enum unwind_end end =
        unwind_walk(abi, &tracee->sample, &tracee->space, frames, TRACEE_DEPTH, &tracee->depth);
    /* With the flat rows that earlier walks have left, and then with its own, the walk is the same.
     */
    tracee->space.version = 1;
    for (int again = 0; again < 2; again++) {
        uint32_t flat[TRACEE_DEPTH];
        size_t depth;
        assert_int_equal(
            unwind_walk(abi, &tracee->sample, &tracee->space, flat, TRACEE_DEPTH, &depth), end);
        assert_int_equal(depth, tracee->depth);
        assert_memory_equal(flat, frames, depth * sizeof *flat);
    }
    for (size_t i = 0; i < tracee->depth; i++)
        tracee->walked[i] = tracee->addresses.at[frames[i]];
    return end;
}

void tracee_free(struct tracee *tracee)
{
    if (tracee->pid && !kill(tracee->pid, SIGKILL))
        waitpid(tracee->pid, NULL, 0);
    vec_each (map, &tracee->maps) {
        unwind_table_free(map->table);
        binary_close(map->binary);
    }
    vec_free(&tracee->maps);
    vec_free(&tracee->addresses);
    vec_free(&tracee->sites);
    map_free(&tracee->frames);
    free(tracee);
}
