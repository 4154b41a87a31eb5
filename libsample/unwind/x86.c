#include "libsample/unwind/x86.h"

/* What follows each opcode, and which general register it writes:
 *   .  nothing               b  one byte            w  two bytes
 *   z  two or four bytes     a  an address          !  it traps, or we do not know it
 *   m  a ModRM byte          r  ... and it writes the register operand
 *                            e  ... and it writes the other operand
 *   M, R, E  the same with one more byte;  Y, Z  as r and e, with two or four more. */
static const char one_byte_forms[] = "eerrbz!!eerrbz!!"
                                     "eerrbz!!eerrbz!!"
                                     "eerrbz!!eerrbz!!"
                                     "eerrbz!!mmmmbz!!"
                                     "................"
                                     "................"
                                     "!!!r!!!!zYbR...."
                                     "bbbbbbbbbbbbbbbb"
                                     "EZ!Emmeeeerrerme"
                                     "..........!....."
                                     "aaaa....bz......"
                                     "bbbbbbbbzzzzzzzz"
                                     "EEw.!!EZ!.!!!b!!"
                                     "eeee!!!.mmmmmmmm"
                                     "bbbbbbbbzz!b...."
                                     "!!!!!.ee......ee";
static const char two_byte_forms[] = "mm!!!.!!!!!!!m!!"
                                     "mmmmmmmmmmmmmmmm"
                                     "!!!!!!!!mmmmrrmm"
                                     "!.!..!!!m!M!!!!!"
                                     "rrrrrrrrrrrrrrrr"
                                     "rmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "MMMMmmm.mmmmmmem"
                                     "zzzzzzzzzzzzzzzz"
                                     "eeeeeeeeeeeeeeee"
                                     "!!.mEe!!!!!eEemr"
                                     "ee!e!!rrr!Eerrrr"
                                     "eeMmMRMm........"
                                     "mmmmmmmrmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmm!";

enum {
    SP = 4, /* as instructions number registers */
    FP = 5,
    NONE = 16,
    REX = 0x40,
    REX_W = 8,
    REX_R = 4,
    REX_X = 2,
    REX_B = 1,
};

struct x86_fields {
    unsigned map, opcode; /* maps 1 to 3 are those after 0f, 0f 38 and 0f 3a */
    unsigned rex;
    bool short_operand, short_address, repeats, is_vector;
    bool is_wide;   /* its operands are as large as addresses */
    bool is_global; /* the memory operand is at a fixed address */
    unsigned reg;   /* or, in its low three bits, a part of the opcode */
    unsigned rm;    /* the other operand if that is a register, or NONE */
    unsigned base;  /* the other operand is this register plus `displacement`; or NONE */
    int32_t displacement, immediate;
};

/* The VEX and EVEX prefixes hold the opcode map and, inverted, the bits of REX. */
static void read_vector_prefix(struct cursor *in, unsigned prefix, struct x86_fields *fields)
{
    unsigned first = cursor_u8(in);
    fields->is_vector = true;
    fields->rex = REX | (~first >> 5 & (prefix == 0xc5 ? REX_R : 7));
    fields->map = prefix == 0xc5 ? 1 : first & (prefix == 0x62 ? 7 : 31);
    cursor_take(in, prefix == 0xc5 ? 0 : prefix == 0xc4 ? 1 : 2);
    fields->opcode = cursor_u8(in);
}

static void read_opcode(struct cursor *in, bool is_64bit, struct x86_fields *fields)
{
    unsigned byte;
    while ((byte = cursor_u8(in)) &&
           strchr("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3", (int)byte)) {
        fields->short_operand |= byte == 0x66;
        fields->short_address |= byte == 0x67;
        fields->repeats |= byte == 0xf3;
    }
    if (is_64bit && (byte & 0xf0) == REX) {
        fields->rex = byte;
        byte = cursor_u8(in);
    }
    fields->opcode = byte;
    if (byte == 0xc4 || byte == 0xc5 || byte == 0x62) {
        read_vector_prefix(in, byte, fields);
    } else if (byte == 0x0f) {
        byte = cursor_u8(in);
        fields->map = byte == 0x38 ? 2 : byte == 0x3a ? 3 : 1;
        fields->opcode = fields->map > 1 ? cursor_u8(in) : byte;
    }
    fields->short_operand &= !(fields->rex & REX_W);
    fields->is_wide = is_64bit ? fields->rex & REX_W : !fields->short_operand;
}

static char form_of(const struct x86_fields *fields)
{
    unsigned opcode = fields->opcode;
    switch (fields->map) {
    case 0:
        return one_byte_forms[opcode];
    case 1:
        if (opcode == 0x7e && fields->repeats)
            return 'm';
        /* With a vector prefix these work on mask registers. */
        if (fields->is_vector && (opcode >> 4 == 4 || opcode >> 4 == 9 || opcode >> 1 == 0x3d))
            return opcode == 0x93 ? 'r' : 'm';
        return two_byte_forms[opcode];
    case 2:
        return opcode >= 0xf0 ? 'r' : 'm';
    case 3:
        return opcode == 0xf0 ? 'R' : opcode >> 2 == 5 ? 'E' : 'M';
    default:
        return '!';
    }
}

static int32_t read_signed(struct cursor *in, unsigned size)
{
    if (size == 1)
        return (int32_t)(cursor_u8(in) ^ 0x80U) - 0x80;
    if (size == 4)
        return (int32_t)cursor_u32(in);
    cursor_take(in, size);
    return 0;
}

static void read_modrm(struct cursor *in, struct x86_fields *fields)
{
    unsigned byte = cursor_u8(in), mode = byte >> 6, low = byte & 7;
    unsigned high = fields->rex & REX_B ? 8 : 0;
    fields->reg = (byte >> 3 & 7) | (fields->rex & REX_R ? 8 : 0);
    if (mode == 3) {
        fields->rm = low | high;
        return;
    }
    bool indexed = false;
    if (low == SP) {
        byte = cursor_u8(in);
        low = byte & 7;
        indexed = (byte >> 3 & 7) != SP || fields->rex & REX_X;
    }
    bool has_base = mode || low != FP;
    fields->is_global = !has_base && !indexed;
    fields->base = has_base && !indexed ? low | high : NONE;
    fields->displacement = read_signed(in, mode == 1 ? 1 : mode || !has_base ? 4 : 0);
}

static unsigned immediate_size(const struct x86_fields *fields, char form, bool is_64bit)
{
    unsigned opcode = fields->map ? 0 : fields->opcode, full = fields->short_operand ? 2 : 4;
    if (opcode >> 1 == 0xf6 >> 1 && (fields->reg & 7) < 2) /* test */
        return opcode & 1 ? full : 1;
    if (opcode >> 3 == 0xb8 >> 3 && fields->rex & REX_W)
        return 8;
    if (form == 'a')
        return (is_64bit ? 8U : 4U) >> fields->short_address;
    return strchr("bMRE", form) ? 1 : strchr("zYZ", form) ? full : form == 'w' ? 2 : 0;
}

static enum x86_action writing(unsigned target)
{
    return target == SP ? X86_CHANGE_SP : target == FP ? X86_CHANGE_FP : X86_OTHER;
}

static enum x86_action plain_action(const struct x86_fields *fields, char form)
{
    /* Without REX, the byte registers 4 and 5 are ah and ch. */
    bool is_byte =
        fields->map ? fields->map == 1 && fields->opcode >> 4 == 9 : !(fields->opcode & 1);
    if (is_byte && !fields->rex)
        return X86_OTHER;
    return writing(strchr("rRY", form) ? fields->reg : strchr("eEZ", form) ? fields->rm : NONE);
}

/* mov and lea. */
static enum x86_action move_action(const struct x86_fields *fields, char form)
{
    bool stores = fields->opcode == 0x89, is_lea = fields->opcode == 0x8d;
    unsigned to = stores ? fields->rm : fields->reg;
    unsigned from = stores ? fields->reg : is_lea ? fields->base : fields->rm;
    if (!fields->is_wide)
        return plain_action(fields, form);
    if (to == SP && (from == SP || from == FP))
        return from == SP ? X86_ADD_TO_SP : X86_SP_FROM_FP;
    if (to == FP && from == SP)
        return X86_FP_FROM_SP;
    if (!is_lea && fields->reg == FP && fields->base == SP)
        return stores ? X86_STORE_FP : X86_LOAD_FP;
    return plain_action(fields, form);
}

static enum x86_action pop_action(unsigned target, bool is_64bit)
{
    if (target == SP || target == FP)
        return target == SP ? X86_CHANGE_SP : X86_POP_FP;
    return target == 3 || target >= (is_64bit ? 12 : 6) ? X86_POP_SAVED : X86_POP;
}

/* The opcode ff stands for several instructions. */
static enum x86_action ff_action(const struct x86_fields *fields)
{
    static const enum x86_action actions[8] = {
        [2] = X86_CALL_INDIRECT, [4] = X86_JUMP_INDIRECT, [6] = X86_PUSH};
    unsigned which = fields->reg & 7;
    if (which == 4 && fields->is_global)
        return X86_JUMP_GLOBAL;
    return which < 2 ? writing(fields->rm) : actions[which];
}

static enum x86_action one_byte_action(const struct x86_fields *fields, char form, bool is_64bit,
                                       int32_t *operand)
{
    unsigned named = (fields->opcode & 7) | (fields->rex & REX_B ? 8 : 0), which = fields->reg & 7;
    switch (fields->opcode) {
    case 0x40 ... 0x4f: /* inc and dec, in 32-bit code */
    case 0x90 ... 0x97:
    case 0xb8 ... 0xbf:
        return writing(named);
    case 0x50 ... 0x57:
        return named == FP ? X86_PUSH_FP : X86_PUSH;
    case 0x58 ... 0x5f:
        return pop_action(named, is_64bit);
    case 0x68:
    case 0x6a:
    case 0x9c:
        return X86_PUSH;
    case 0x8f:
    case 0x9d:
        return X86_POP;
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
        return X86_BRANCH;
    case 0x81:
    case 0x83:
        if (fields->rm != SP || !fields->is_wide || (which != 0 && which != 5))
            return which == 7 ? X86_OTHER : writing(fields->rm);
        *operand = which ? (int32_t) - (uint32_t)*operand : *operand;
        return X86_ADD_TO_SP;
    case 0x87:
        return writing(fields->reg == SP || fields->reg == FP ? fields->reg : fields->rm);
    case 0x89:
    case 0x8b:
    case 0x8d:
        *operand = fields->displacement;
        return move_action(fields, form);
    case 0xc2:
    case 0xc3:
        return X86_RETURN;
    case 0xc9:
        return X86_LEAVE;
    case 0xe8: /* 32-bit code finds its own address with a call to the next instruction */
        return *operand || is_64bit ? X86_CALL : X86_PUSH;
    case 0xe9:
    case 0xeb:
        return X86_JUMP;
    case 0xf6:
        return which == 2 || which == 3 ? plain_action(fields, form) : X86_OTHER;
    case 0xf7:
        return which == 2 || which == 3 ? writing(fields->rm) : X86_OTHER;
    case 0xff:
        return ff_action(fields);
    default:
        return plain_action(fields, form);
    }
}

struct x86_instruction x86_decode(const uint8_t *code, size_t size, bool is_64bit)
{
    struct cursor in = cursor_over_le(code, size);
    struct x86_fields fields = {.rm = NONE, .base = NONE};
    read_opcode(&in, is_64bit, &fields);
    char form = form_of(&fields);
    if (strchr("mreMREYZ", form))
        read_modrm(&in, &fields);
    int32_t operand = read_signed(&in, immediate_size(&fields, form, is_64bit));
    if (in.failed || form == '!' || (fields.short_address && !is_64bit && fields.opcode != 0xe8))
        return (struct x86_instruction){X86_STOP};

    enum x86_action action;
    if (!fields.map)
        action = one_byte_action(&fields, form, is_64bit, &operand);
    else if (fields.map == 1 && fields.opcode >> 4 == 8)
        action = X86_BRANCH;
    else if (fields.map == 1 && fields.opcode >> 3 == 0xc8 >> 3) /* bswap */
        action = writing((fields.opcode & 7) | (fields.rex & REX_B ? 8 : 0));
    else
        action = plain_action(&fields, form);
    return (struct x86_instruction){action, (unsigned)(size - in.left), operand};
}

bool x86_is_store(const uint8_t *code, size_t size, bool is_64bit)
{
    struct cursor in = cursor_over_le(code, size);
    struct x86_fields fields = {0};
    read_opcode(&in, is_64bit, &fields);
    /* The moves of vector registers; and mov and stos. */
    const char *stores =
        fields.map ? "\x11\x13\x17\x29\x2b\x7f\xc3\xd6\xe7" : "\x88\x89\xaa\xab\xc6\xc7";
    return fields.map <= 1 && fields.opcode && strchr(stores, (int)fields.opcode);
}
