/* The first byte chooses what the rest is: Go's table of functions, the memory of a JVM, or x86
 * code without rules, which is also its own stack. */
#include "libsample/base/buffer.h"
#include "libsample/base/cursor.h"
#include "libsample/base/file.h"
#include "libsample/runtime/hotspot/frames.h"
#include "libsample/unwind/state.h"

#include <elf.h>
#include <sys/mman.h>

enum {
    START = 512, /* the address and file offset of the input */
    PLACES = 64,
};

/* The input is all of .gopclntab, .noptrdata and .rela. */
static struct binary *binary_around(const uint8_t *data, size_t size)
{
    struct {
        Elf64_Ehdr header;
        Elf64_Phdr segment;
        Elf64_Shdr sections[5];
        char names[START - sizeof(Elf64_Ehdr) - sizeof(Elf64_Phdr) - 5 * sizeof(Elf64_Shdr)];
    } start = {{{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                ET_DYN,
                EM_X86_64,
                EV_CURRENT,
                0,
                64,
                120,
                0,
                64,
                56,
                1,
                64,
                5,
                4},
               {PT_LOAD, PF_R | PF_X, .p_filesz = START + size, .p_memsz = START + size},
               {{0},
                {1, SHT_PROGBITS, SHF_ALLOC, START, START, size},
                {12, SHT_PROGBITS, SHF_ALLOC, START, START, size},
                {23, SHT_RELA, SHF_ALLOC, START, START, size},
                {0, SHT_STRTAB, 0, 0, 440, 29}},
               "\0.gopclntab\0.noptrdata\0.rela"};
    struct buffer file = {0};
    buffer_add(&file, &start, sizeof start);
    buffer_add(&file, data, size);
    struct binary *binary = binary_from_memory(file.at, file.len, "[input]", &(struct error){0});
    buffer_free(&file);
    if (!binary)
        abort();
    return binary;
}

static void read_as_go(struct binary *binary)
{
    struct runtime_tables *tables = go_tables_of(binary);
    if (!tables)
        return;
    for (uint64_t address = START; address < START + PLACES; address++) {
        struct extent function;
        struct runtime_line levels[8];
        struct cfi_row row;
        if (tables->function(tables, address, &function) && !extent_holds(&function, address))
            abort();
        tables->row(tables, address, &row);
        for (size_t i = tables->lines(tables, address, levels, COUNT_OF(levels)); i--;)
            if (strlen(levels[i].file) + strlen(levels[i].function) == SIZE_MAX)
                abort();
    }
    tables->free(tables);
}

static struct unwind_sample sample_of(const uint8_t *data, size_t size, uint64_t registers[24],
                                      uint64_t pc)
{
    memcpy(registers + 6, (uint64_t[]){0x10040, 0x10000, pc}, 24);
    return (struct unwind_sample){0xffffff, registers, data, size, size, data, size / 8};
}

static void read_as_codelet(const struct jvm *jvm, const uint8_t *data, size_t size, size_t at)
{
    jvm->cpu->in_codelet(jvm, CODELET_ENTERS, data, size, at % size);
    jvm->cpu->in_codelet(jvm, CODELET_RETURNS, data, size, at % size);
}

/* A fuzzer would hardly make these by itself. Their bytes are those of the input. */
static void add_known_blobs(struct jvm *jvm, int32_t frame_size)
{
    static const enum blob_kind kinds[] = {BLOB_INTERPRETER, BLOB_COMPILED, BLOB_CONTINUATIONS,
                                           BLOB_STUB,        BLOB_THROWS,   BLOB_METHOD};
    for (uint64_t i = 0; i < COUNT_OF(kinds); i++) {
        struct blob blob = {kinds[i], 128 + 64 * i, 64, 128 + 64 * i,
                            1,        frame_size,   16, .checked = UINT64_MAX};
        jit_add(jvm->file,
                (struct extent){blob.start, blob.size, "jdk.internal.vm.Continuation.enter"}, 0);
        vec_push(&jvm->blobs, blob);
    }
    map_set(&jvm->blob_of_method, 1, jvm->blobs.len - 1);
    vec_push(&jvm->codelets, (struct codelet){128, 160, CODELET_ENTERS});
}

/* The input starts with the JVM's offsets, a byte each, and then those of a StackChunk. */
static void read_as_jvm(const uint8_t *data, size_t size, const struct jvm_cpu *cpu)
{
    struct jit_file file = {.fd = memfd_create("jvm", 0), .timed = true};
    struct jvm *jvm = file.runtime = must_malloc(sizeof *jvm);
    *jvm = (struct jvm){&file,           8, 16, cpu, .started = size % 8, .version = size % 32,
                        .code_end = size};
    struct cursor in = cursor_over(data, size);
    for (size_t i = 0; i < JVM_FIELD_COUNT; i++)
        jvm->fields[i] = cursor_u8(&in);
    uint8_t options = cursor_u8(&in);
    jvm->options = (struct jvm_options){options & 1, options & 2, options & 4, options & 8};
    jvm->virtual = (struct virtual_threads){.sought = options & 16,
                                            .entry_blob = cursor_u8(&in),
                                            .layout = {8, 16, 0, 4, options & 32, 12, 40}};
    vec_push(&jvm->heaps, (struct code_heap){128, 64, 6});
    if (options & 64)
        add_known_blobs(jvm, 8 * cursor_u8(&in));
    if (!file_write(file.fd, data, size))
        abort();
    for (uint64_t i = 0, registers[33] = {0}, function; i < PLACES; i++) {
        struct unwind_sample sample = sample_of(data, size, registers, 128 + 7 * i);
        uint64_t time = options & 128 ? clock_now() : i << 26;
        struct state state;
        struct jit_site sites[8];
        if (cpu == &jvm_arm) {
            memcpy(registers + ARM_FP, (uint64_t[]){0x10040, 128 + 8 * i, 0x10000, 128 + 4 * i},
                   32);
            sample.mask = unwind_register_mask(unwind_abi(EM_AARCH64, true));
        }
        if (!state_start(&state, unwind_abi(cpu->machine, true), &sample))
            abort();
        state.exact = i & 1;
        state.callee = 128 + 5 * i;
        do
            hotspot_reader.rule(&file, &state, time, &function);
        while (state.given);
        do
            jvm_barrier_frame(jvm, &state, time, &function);
        while (state.given);
        jvm_site(jvm, 8 * i, i);
        read_as_codelet(jvm, data, size, 5 * i);
        if (jvm_read_frozen(jvm, 8 * i, time, &jvm->virtual.reading) &&
            jvm->virtual.reading.frames.len > FROZEN_FRAMES_MAX)
            abort();
        if (file.codes.len)
            hotspot_reader.sites(&file, file.codes.len - 1, 128 + 7 * i, sites, COUNT_OF(sites));
    }
    hotspot_reader.detach(&file);
    jit_free(&file);
}

struct one_binary {
    struct unwind_space space;
    struct unwind_table *table;
};

static struct unwind_site site(struct unwind_space *space, uint64_t address)
{
    struct unwind_table *table = CONTAINER_OF(space, struct one_binary, space)->table;
    return (struct unwind_site){unwind_rule_at(table, address), 0, UNWIND_CODE_FILE};
}

static struct unwind_table *locate(struct unwind_space *space, uint64_t address, uint64_t *offset)
{
    *offset = address;
    return CONTAINER_OF(space, struct one_binary, space)->table;
}

static void read_as_code(struct binary *binary, const uint8_t *data, size_t size)
{
    struct one_binary world = {{site, locate}, unwind_table_new(binary)};
    for (uint64_t pc = START, registers[24] = {0}; pc < START + 4; pc++) {
        struct unwind_sample sample = sample_of(data, size, registers, pc);
        uint32_t frames[32];
        size_t count;
        unwind_walk(unwind_abi(EM_X86_64, true), &sample, &world.space, frames, COUNT_OF(frames),
                    &count);
        if (count > COUNT_OF(frames))
            abort();
    }
    unwind_table_free(world.table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    if (*data % 3 == 1) {
        read_as_jvm(data + 1, size - 1, *data & 128 ? &jvm_arm : &jvm_x86);
        return 0;
    }
    struct binary *binary = binary_around(data + 1, size - 1);
    if (*data % 3)
        read_as_code(binary, data + 1, size - 1);
    else
        read_as_go(binary);
    binary_close(binary);
    return 0;
}
