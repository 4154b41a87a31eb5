#include "libsample/base/intern.h"
#include "libsample/kernel/kernel.h"

#include <ctype.h>
#include <inttypes.h>
#include <linux/bpf.h>
#include <stdio.h>
#include <sys/syscall.h>

/* Numbers from Linux 5.14, for building with older headers. */
enum {
    HELPER_SNPRINTF = 165,
    PROGRAM_SYSCALL = 31,
    PROGRAM_SLEEPABLE = 1 << 4,
};

/* The only value of a map. We write the address, and the program writes the text. */
struct bpf_query {
    uint64_t address;
    char text[640]; /* NAME+0xOFFSET/0xSIZE [MODULE] */
};

struct bpf_lookup {
    int query, program;
    struct interner names;
    struct kernel_function recent[1024]; /* of the kernel proper, which never changes */
};

/* The kernel wants all of the union past the command's own fields to be zeros. */
#define BPF_ATTR(name)                                                                             \
    union bpf_attr name;                                                                           \
    memset(&(name), 0, sizeof(name))

static int bpf(int command, union bpf_attr *attr)
{
    return (int)syscall(SYS_bpf, command, attr, sizeof *attr);
}

static int new_map(uint32_t value_size, uint32_t flags)
{
    BPF_ATTR(attr);
    attr.map_type = BPF_MAP_TYPE_ARRAY;
    attr.key_size = sizeof(uint32_t);
    attr.value_size = value_size;
    attr.max_entries = 1;
    attr.map_flags = flags;
    return bpf(BPF_MAP_CREATE, &attr);
}

/* Without a value, for a command on the whole map. */
static bool use_map(int command, int map, void *value)
{
    uint32_t key = 0;
    BPF_ATTR(attr);
    attr.map_fd = (uint32_t)map;
    attr.key = value ? (uintptr_t)&key : 0;
    attr.value = (uintptr_t)value;
    return bpf(command, &attr) == 0;
}

static int load_program(int query, int format)
{
    const uint8_t point = BPF_DW, set = BPF_ALU64 | BPF_MOV;
    const struct bpf_insn code[] = {
        {point, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, .imm = query},
        {.imm = offsetof(struct bpf_query, text)},
        {set, BPF_REG_2, .imm = sizeof(struct bpf_query) - offsetof(struct bpf_query, text)},
        {point, BPF_REG_3, BPF_PSEUDO_MAP_VALUE, .imm = format},
        {.imm = 0},
        {point, BPF_REG_4, BPF_PSEUDO_MAP_VALUE, .imm = query},
        {.imm = offsetof(struct bpf_query, address)},
        {set, BPF_REG_5, .imm = sizeof(uint64_t)},
        {BPF_JMP | BPF_CALL, .imm = HELPER_SNPRINTF},
        {set, BPF_REG_0, .imm = 0},
        {BPF_JMP | BPF_EXIT},
    };
    BPF_ATTR(attr);
    attr.prog_type = PROGRAM_SYSCALL;
    attr.prog_flags = PROGRAM_SLEEPABLE;
    attr.insns = (uintptr_t)code;
    attr.insn_cnt = COUNT_OF(code);
    attr.license = (uintptr_t) "GPL";
    strcpy(attr.prog_name, "oprec_names"); /* NOLINT(clang-analyzer-security.insecureAPI.strcpy) */
    return bpf(BPF_PROG_LOAD, &attr);
}

struct bpf_lookup *bpf_lookup_new(void)
{
    char text[8] = "%pS";
    AUTO_CLOSE int format = new_map(sizeof text, BPF_F_RDONLY_PROG);
    if (format < 0 || !use_map(BPF_MAP_UPDATE_ELEM, format, text) ||
        !use_map(BPF_MAP_FREEZE, format, NULL))
        return NULL;
    struct bpf_lookup *lookup = must_calloc(1, sizeof *lookup);
    lookup->query = new_map(sizeof(struct bpf_query), 0);
    lookup->program = load_program(lookup->query, format);
    if (lookup->program >= 0)
        return lookup;
    bpf_lookup_free(lookup);
    return NULL;
}

void bpf_lookup_free(struct bpf_lookup *lookup)
{
    if (!lookup)
        return;
    auto_close(&lookup->program);
    auto_close(&lookup->query);
    interner_free(&lookup->names);
    free(lookup);
}

/* %pS does not always mark these as kallsyms does. */
static bool is_bpf_program(const char *name)
{
    return (!strncmp(name, "bpf_prog_", 9) && strspn(name + 9, "0123456789abcdef") == 16) ||
           (!strncmp(name, "bpf_trampoline_", 15) && isdigit((unsigned char)name[15]));
}

static bool run_program(struct bpf_lookup *lookup, uint64_t address,
                        struct kernel_function *function)
{
    struct bpf_query query = {address};
    BPF_ATTR(run);
    run.test.prog_fd = (uint32_t)lookup->program;
    if (!use_map(BPF_MAP_UPDATE_ELEM, lookup->query, &query) || bpf(BPF_PROG_TEST_RUN, &run) != 0 ||
        !use_map(BPF_MAP_LOOKUP_ELEM, lookup->query, &query))
        return false;

    char *rest = query.text, module[64] = "";
    const char *name = strsep(&rest, "+");
    uint64_t offset, size;
    if (!rest || sscanf(rest, "%" SCNx64 "/%" SCNx64 " [%63[^] ]", &offset, &size, module) < 2)
        return false;
    *function =
        (struct kernel_function){{address - offset, size, intern_keep(&lookup->names, name)},
                                 *module                ? intern_keep(&lookup->names, module)
                                 : is_bpf_program(name) ? "bpf"
                                                        : NULL};
    return offset < size;
}

bool bpf_lookup_find(struct bpf_lookup *lookup, uint64_t address, struct kernel_function *function)
{
    struct kernel_function *recent =
        &lookup->recent[map_hash(address >> 9) % COUNT_OF(lookup->recent)];
    if (extent_holds(&recent->extent, address))
        *function = *recent;
    else if (!run_program(lookup, address, function))
        return false;
    if (!function->module)
        *recent = *function;
    return true;
}
