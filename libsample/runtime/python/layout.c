#include "libsample/runtime/python/layout.h"

#include <string.h>

enum {
    FIRST_SELF_DESCRIBING = 13,
    RELEASE_CANDIDATE = 0xc, /* the layout may change until then */
    LISTED_FIELDS = offsetof(struct python_layout, string_kind_shift) / sizeof(uint16_t),
};

/* From 3.13 a row holds no offsets, but the word of _Py_DebugOffsets that has each. */
// clang-format off
static const struct python_layout layouts[PYTHON_NEWEST - PYTHON_OLDEST + 1] = {
/*  runtime interp.  thread          frame            code                     object  copies */
    {32,    0,  8,   8, 176, 24, 0,  24, 32, 104, 96, 104, 112, 120, 40, 0,    8,  48},
    {32,    0,  8,   8, 176, 24, 0,  24, 32, 96, 88,  104, 112, 120, 40, 0,    8,  48},
    {40,    0,  16,  8, 152, 56, 8,  48, 32, 56, 69,  112, 128, 136, 72, 184,  8,  48},
    {40,    0,  72,  8, 136, 56, 0,  8,  0,  56, 70,  112, 128, 136, 68, 192,  8,  40},
    {5,     8,  9,   21, 24, 23, 0,  29, 30, 31, 33,  35,  37,  38,  39, 43,   45, 70},
    {5,     8,  9,   24, 27, 26, 0,  32, 33, 34, 36,  40,  42,  43,  44, 48,   51, 80, 38, 49},
    {5,     8,  9,   24, 30, 26, 0,  40, 41, 42, 44,  48,  50,  51,  52, 56,   59, 92, 46, 57},
};
// clang-format on

static bool look_up_offsets(const uint64_t *runtime, struct python_layout *layout)
{
    uint16_t fields[LISTED_FIELDS];
    memcpy(fields, layout, sizeof fields);
    for (size_t i = 0; i < LISTED_FIELDS; i++) {
        uint64_t offset = fields[i] ? runtime[fields[i]] : 0;
        if (offset > UINT16_MAX)
            return false;
        fields[i] = (uint16_t)offset;
    }
    memcpy(layout, fields, sizeof fields);
    return true;
}

bool python_layout_find(uint32_t version, const uint64_t runtime[PYTHON_OFFSETS_WORDS],
                        struct python_layout *layout)
{
    uint32_t minor = version >> 16 & 0xff;
    if (version >> 24 != 3 || minor < PYTHON_OLDEST || minor > PYTHON_NEWEST ||
        (version >> 4 & 0xf) < RELEASE_CANDIDATE)
        return false;
    *layout = layouts[minor - PYTHON_OLDEST];
    if (minor >= FIRST_SELF_DESCRIBING &&
        (memcmp(runtime, "xdebugpy", 8) != 0 || runtime[1] != version ||
         !look_up_offsets(runtime, layout)))
        return false;
    layout->minor = (uint16_t)minor;
    layout->string_kind_shift = layout->code_copies ? 8 : 2;
    layout->thread_cframe = minor == 10 ? 48 : layout->thread_frame;
    layout->cframe_previous = minor == 10 ? 8 : 16;
    layout->generator_link = minor == 9 ? 88 : minor == 10 ? 80 : 24;
    return true;
}
