#include "libsample/base/intern.h"
#include "libsample/kernel/kernel.h"

#include <ctype.h>
#include <linux/bpf.h>
#include <sys/mman.h>
#include <sys/syscall.h>

/* Numbers from Linux 5.14, for building with older headers. */
enum {
    HELPER_SNPRINTF = 165,
    PROGRAM_SYSCALL = 31,
    PROGRAM_SLEEPABLE = 1 << 4,
    MAP_MAPPABLE = 1 << 10,
};

/* The only value of a map, which is in our memory. We write the address, and the program writes the
 * text. */
struct bpf_query {
    uint64_t address;
    char text[640]; /* NAME+0xOFFSET/0xSIZE [MODULE] */
};

struct bpf_lookup {
    int program;
    struct bpf_query *query;
    struct interner names;
    struct kernel_function recent[4096]; /* of the kernel proper, which never changes */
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
    AUTO_CLOSE int query = new_map(sizeof *lookup->query, MAP_MAPPABLE);
    lookup->query = mmap(NULL, sizeof *lookup->query, PROT_READ | PROT_WRITE, MAP_SHARED, query, 0);
    lookup->program = load_program(query, format);
    if (lookup->program >= 0 && lookup->query != MAP_FAILED)
        return lookup;
    bpf_lookup_free(lookup);
    return NULL;
}

void bpf_lookup_free(struct bpf_lookup *lookup)
{
    if (!lookup)
        return;
    auto_close(&lookup->program);
    if (lookup->query != MAP_FAILED)
        munmap(lookup->query, sizeof *lookup->query);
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
    lookup->query->address = address;
    BPF_ATTR(run);
    run.test.prog_fd = (uint32_t)lookup->program;
    char *rest = lookup->query->text, *name = rest;
    if (bpf(BPF_PROG_TEST_RUN, &run) != 0 || !strsep(&rest, "+") || !rest)
        return false;
    uint64_t offset = strtoull(rest, &rest, 16), size = strtoull(rest + !!*rest, &rest, 16);
    strsep(&rest, "[");
    const char *module = strsep(&rest, "] ");
    *function = (struct kernel_function){.extent = {.start = address - offset,
                                                    .size = size,
                                                    .name = intern_keep(&lookup->names, name)},
                                         .module = module ? intern_keep(&lookup->names, module)
                                                   : is_bpf_program(name) ? "bpf"
                                                                          : NULL};
    return offset < size;
}

bool bpf_lookup_find(struct bpf_lookup *lookup, uint64_t address, struct kernel_function *function)
{
    struct kernel_function *recent =
        &lookup->recent[map_hash(address >> 8) % COUNT_OF(lookup->recent)];
    if (extent_holds(&recent->extent, address))
        *function = *recent;
    else if (!run_program(lookup, address, function))
        return false;
    if (!function->module)
        *recent = *function;
    return true;
}
