#include "report/symbols/source/disassemble.h"

#include "libsample/base/buffer.h"

#include <dis-asm.h>
#include <dlfcn.h>
#include <elf.h>
#include <inttypes.h>
#include <stdarg.h>

#ifdef OPCODES_SONAME
/* Loading libopcodes would slow every report down. The linker leaves out a shared library that has
 * only weak references, and these are then NULL unless the program is static. */
#pragma weak disassembler
#pragma weak init_disassemble_info
#pragma weak disassemble_init_for_target
#pragma weak disassemble_free_target
#define OPCODES(name)                                                                              \
    (&(name) ?: (__typeof__(name) *)dlsym(dlopen(OPCODES_SONAME, RTLD_NOW), #name))
#else
#define OPCODES(name) (name)
#endif

static const struct architecture {
    uint32_t machine;
    const char *name;
    enum bfd_architecture family;
    unsigned long model;
} architectures[] = {
    {EM_X86_64, "x86-64", bfd_arch_i386, bfd_mach_x86_64},
    {EM_X86_64 | MACHINE_32_BIT, "x32", bfd_arch_i386, bfd_mach_x64_32},
    {EM_386 | MACHINE_32_BIT, "i386", bfd_arch_i386, bfd_mach_i386_i386},
    {EM_AARCH64, "aarch64", bfd_arch_aarch64, bfd_mach_aarch64},
    {EM_PPC64, "ppc64", bfd_arch_powerpc, bfd_mach_ppc64},
    {EM_PPC | MACHINE_32_BIT, "ppc", bfd_arch_powerpc, bfd_mach_ppc},
    {EM_S390, "s390x", bfd_arch_s390, bfd_mach_s390_64},
    {EM_RISCV, "riscv64", bfd_arch_riscv, bfd_mach_riscv64},
};

struct instruction_printer {
    struct buffer text;
    struct disassembly_sink *sink;
};

static int print_list(struct instruction_printer *printer, const char *format, va_list arguments)
{
    char piece[256];
    int length = vsnprintf(piece, sizeof piece, format, arguments);
    buffer_add(&printer->text, piece, strlen(piece));
    return length;
}

static int print_plain(void *printer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = print_list(printer, format, arguments);
    va_end(arguments);
    return length;
}

#ifdef HAVE_ENUM_DISASSEMBLER_STYLE
static int print_styled(void *printer, enum disassembler_style style, const char *format, ...)
{
    (void)style;
    va_list arguments;
    va_start(arguments, format);
    int length = print_list(printer, format, arguments);
    va_end(arguments);
    return length;
}
#endif

static void print_address(bfd_vma address, struct disassemble_info *info)
{
    struct instruction_printer *printer = info->stream;
    uint64_t into = 0;
    const char *name = printer->sink->name(printer->sink, address, &into);
    buffer_printf(&printer->text, "%" PRIx64, (uint64_t)address);
    if (name && into)
        buffer_printf(&printer->text, " <%s+0x%" PRIx64 ">", name, into);
    else if (name)
        buffer_printf(&printer->text, " <%s>", name);
}

static void describe(struct disassemble_info *info, const struct machine_code *code,
                     const struct architecture *architecture, struct instruction_printer *printer)
{
#ifdef HAVE_ENUM_DISASSEMBLER_STYLE
    OPCODES(init_disassemble_info)(info, printer, print_plain, print_styled);
#else
    OPCODES(init_disassemble_info)(info, printer, print_plain);
#endif
    info->arch = architecture->family;
    info->mach = architecture->model;
    info->endian = code->machine & MACHINE_BIG_ENDIAN ? BFD_ENDIAN_BIG : BFD_ENDIAN_LITTLE;
    info->endian_code = info->endian;
    info->buffer = (bfd_byte *)code->bytes.at;
    info->buffer_length = code->bytes.len;
    info->buffer_vma = code->address;
    info->print_address_func = print_address;
    info->disassembler_options = printer->sink->options;
    OPCODES(disassemble_init_for_target)(info);
}

/* libopcodes separates operands with tabs on most architectures. */
static const char *finished_text(struct buffer *text)
{
    vec_each (byte, text)
        if (*byte == '\t')
            *byte = ' ';
    while (text->len && *vec_last(text) == ' ')
        text->len--;
    return buffer_text(text);
}

static const struct architecture *architecture_of(uint32_t machine)
{
    for (size_t i = 0; i < COUNT_OF(architectures); i++)
        if (architectures[i].machine == (machine & ~MACHINE_BIG_ENDIAN))
            return &architectures[i];
    return NULL;
}

bool disassemble(const struct machine_code *code, struct disassembly_sink *sink,
                 struct error *error)
{
    const struct architecture *architecture = architecture_of(code->machine);
    if (!architecture)
        return error_set(error, 0, "code for ELF machine %u cannot be disassembled; use --details",
                         code->machine & UINT16_MAX);
    __typeof__(disassembler) *pick = OPCODES(disassembler);
    if (!pick)
        return error_set(error, 0, "libopcodes could not be loaded; install binutils");
    disassembler_ftype decode =
        pick(architecture->family, code->machine & MACHINE_BIG_ENDIAN, architecture->model, NULL);
    if (!decode)
        return error_set(error, 0,
                         "this build's libopcodes cannot disassemble %s code; run oprep on such a "
                         "machine, or link it with a libopcodes that has all targets",
                         architecture->name);

    struct instruction_printer printer = {.sink = sink};
    struct disassemble_info info;
    describe(&info, code, architecture, &printer);
    for (size_t done = 0; done < code->bytes.len;) {
        size_t left = code->bytes.len - done;
        printer.text.len = 0;
        int size = decode(code->address + done, &info);
        struct instruction instruction = {code->address + done, {code->bytes.at + done, left}};
        if (size > 0 && (size_t)size <= left) {
            instruction.bytes.len = size;
            instruction.text = finished_text(&printer.text);
        } else {
            instruction.text = "(incomplete)";
        }
        sink->put(sink, &instruction);
        done += instruction.bytes.len;
    }
    OPCODES(disassemble_free_target)(&info);
    buffer_free(&printer.text);
    return true;
}
