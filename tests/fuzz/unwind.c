/* Input: the ABI, flags, three 16-bit sizes, then .eh_frame_hdr, the frames, registers and stack.
 */
#include "libsample/base/intern.h"
#include "libsample/cfi/cfi.h"
#include "libsample/unwind/abi.h"

#include <elf.h>

struct world {
    struct unwind_space space;
    struct cfi cfi;
    struct interner rules;
};

static struct unwind_site site(struct unwind_space *space, uint64_t address)
{
    struct world *world = CONTAINER_OF(space, struct world, space);
    struct unwind_site found = {.code = address >> 32 ? UNWIND_CODE_UNMAPPED : UNWIND_CODE_FILE};
    struct cfi_entry entry;
    struct cfi_row row;
    if (cfi_find(&world->cfi, address, &entry) == CFI_FOUND &&
        cfi_run(&world->cfi, &entry, address, &row))
        found.rule = rule_intern(&world->rules, &row);
    return found;
}

static struct unwind_table *locate(struct unwind_space *space, uint64_t address, uint64_t *offset)
{
    (void)space;
    *offset = address;
    return NULL;
}

/* A copy, so that the sanitizer knows where the part ends. */
static struct cfi_bytes take_part(struct cursor *in, size_t size, uint64_t address)
{
    size = size < in->left ? size : in->left;
    uint8_t *copy = must_malloc(size ? size : 1);
    cursor_copy(in, copy, size);
    return (struct cfi_bytes){copy, size, address};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint32_t machines[] = {EM_X86_64, EM_AARCH64, EM_PPC64};
    struct cursor in = cursor_over_le(data, size);
    const struct unwind_abi *abi = unwind_abi(machines[cursor_u8(&in) % 3], true);
    struct world world = {{site, locate}, {abi->machine, .is_eh = cursor_u8(&in) & 1}};
    size_t header_size = cursor_u16(&in), frames_size = cursor_u16(&in);
    size_t stack_size = cursor_u16(&in);
    world.cfi.header = take_part(&in, header_size, 0x10000);
    world.cfi.frames = take_part(&in, frames_size, 0x20000);
    uint64_t registers[64];
    for (size_t i = 0; i < COUNT_OF(registers); i++)
        registers[i] = i < 37 ? cursor_u16(&in) : 0;
    struct cfi_bytes stack = take_part(&in, stack_size, 0);

    struct unwind_sample sample = {UINT64_MAX, registers, stack.at, stack.size, stack_size};
    uint32_t frames[64];
    size_t count;
    unwind_walk(abi, &sample, &world.space, frames, COUNT_OF(frames), &count);
    if (!count || count > COUNT_OF(frames))
        abort();

    free((void *)world.cfi.header.at);
    free((void *)world.cfi.frames.at);
    free((void *)stack.at);
    cfi_free(&world.cfi);
    interner_free(&world.rules);
    return 0;
}
