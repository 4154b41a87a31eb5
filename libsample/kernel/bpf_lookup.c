#include "libsample/base/intern.h"
#include "libsample/image/kernel.h"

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

/* The one value of a map, through which the program is asked and answers. */
struct exchange {
    uint64_t address;
    char text[640]; /* NAME+0xOFFSET/0xSIZE [MODULE] */
};

struct kernel_namer {
    int exchange, program;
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

static int load_program(int exchange, int format)
{
    const uint8_t point = BPF_DW, set = BPF_ALU64 | BPF_MOV;
    const struct bpf_insn code[] = {
        {point, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, .imm = exchange},
        {.imm = offsetof(struct exchange, text)},
        {set, BPF_REG_2, .imm = sizeof(struct exchange) - offsetof(struct exchange, text)},
        {point, BPF_REG_3, BPF_PSEUDO_MAP_VALUE, .imm = format},
        {.imm = 0},
        {point, BPF_REG_4, BPF_PSEUDO_MAP_VALUE, .imm = exchange},
        {.imm = offsetof(struct exchange, address)},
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

struct kernel_namer *kernel_namer_new(void)
{
    char text[8] = "%pS";
    AUTO_CLOSE int format = new_map(sizeof text, BPF_F_RDONLY_PROG);
    if (format < 0 || !use_map(BPF_MAP_UPDATE_ELEM, format, text) ||
        !use_map(BPF_MAP_FREEZE, format, NULL))
        return NULL;
    struct kernel_namer *namer = xcalloc(1, sizeof *namer);
    namer->exchange = new_map(sizeof(struct exchange), 0);
    namer->program = load_program(namer->exchange, format);
    if (namer->program >= 0)
        return namer;
    kernel_namer_free(namer);
    return NULL;
}

void kernel_namer_free(struct kernel_namer *namer)
{
    if (!namer)
        return;
    auto_close(&namer->program);
    auto_close(&namer->exchange);
    interner_free(&namer->names);
    free(namer);
}

/* %pS does not always mark these as kallsyms does. */
static bool is_bpf_program(const char *name)
{
    return (!strncmp(name, "bpf_prog_", 9) && strspn(name + 9, "0123456789abcdef") == 16) ||
           (!strncmp(name, "bpf_trampoline_", 15) && isdigit((unsigned char)name[15]));
}

static bool ask(struct kernel_namer *namer, uint64_t address, struct kernel_function *function)
{
    struct exchange exchange = {address};
    BPF_ATTR(run);
    run.test.prog_fd = (uint32_t)namer->program;
    if (!use_map(BPF_MAP_UPDATE_ELEM, namer->exchange, &exchange) ||
        bpf(BPF_PROG_TEST_RUN, &run) != 0 ||
        !use_map(BPF_MAP_LOOKUP_ELEM, namer->exchange, &exchange))
        return false;

    char *rest = exchange.text, module[64] = "";
    const char *name = strsep(&rest, "+");
    uint64_t offset, size;
    if (!rest || sscanf(rest, "%" SCNx64 "/%" SCNx64 " [%63[^] ]", &offset, &size, module) < 2)
        return false;
    *function = (struct kernel_function){{address - offset, size, intern_keep(&namer->names, name)},
                                         *module                ? intern_keep(&namer->names, module)
                                         : is_bpf_program(name) ? "bpf"
                                                                : NULL};
    return offset < size;
}

bool kernel_namer_find(struct kernel_namer *namer, uint64_t address,
                       struct kernel_function *function)
{
    struct kernel_function *recent =
        &namer->recent[map_hash(address >> 9) % COUNT_OF(namer->recent)];
    if (extent_holds(&recent->extent, address))
        *function = *recent;
    else if (!ask(namer, address, function))
        return false;
    if (!function->module)
        *recent = *function;
    return true;
}
