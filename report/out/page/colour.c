#include "report/out/page/flame.h"

#include "libsample/format/waits.h"

#include <math.h>

/* Not every program that draws SVG knows hsl(). */
static unsigned from_hsl(double hue, double saturation, double lightness)
{
    static const double phases[] = {0, 8, 4};
    double reach = saturation / 100 * fmin(lightness, 100 - lightness);
    unsigned colour = 0;
    for (size_t i = 0; i < COUNT_OF(phases); i++) {
        double turn = fmod(phases[i] + hue / 30, 12);
        double level = lightness - reach * fmax(-1, fmin(fmin(turn - 3, 9 - turn), 1));
        colour = colour << 8 | (unsigned)lround(level * 2.55);
    }
    return colour;
}

/* The user's own code is warm, other code is pale and cool, and waits are darker. */
struct flame_style flame_style(enum flame_kind kind)
{
    static const struct flame_style styles[FLAME_KINDS] = {
        [FLAME_OWN] = {"Own code", 28, 16, 95, 72},
        [FLAME_INLINED] = {"Own, inlined", 49, 8, 92, 68},
        [FLAME_JIT] = {"Own, JIT or script", 8, 12, 92, 78},
        [FLAME_LIBRARY] = {"Library", 110, 40, 26, 79},
        [FLAME_KERNEL] = {"Kernel", 208, 16, 62, 81},
        [FLAME_UNKNOWN] = {"Unknown", 0, 0, 0, 74},
        [FLAME_GROUP] = {"", 220, 0, 9, 88},
        [FLAME_WAIT + WAIT_BLOCKED] = {NULL, 25, 0, 24, 60},
        [FLAME_WAIT + WAIT_RUNNABLE] = {NULL, 335, 0, 80, 66},
        [FLAME_WAIT + WAIT_SLEEP] = {NULL, 174, 0, 50, 54},
        [FLAME_WAIT + WAIT_LOCK] = {NULL, 278, 0, 62, 70},
        [FLAME_WAIT + WAIT_IO] = {NULL, 222, 0, 85, 68},
        [FLAME_WAIT + WAIT_POLL] = {NULL, 72, 0, 52, 52},
        [FLAME_WAIT + WAIT_CHILD] = {NULL, 215, 0, 18, 62},
        [FLAME_WAIT + WAIT_GIL] = {NULL, 305, 0, 55, 66},
        [FLAME_WAIT + WAIT_GC] = {NULL, 140, 0, 42, 58},
        [FLAME_WAIT + WAIT_THROTTLED] = {NULL, 355, 0, 75, 60},
        [FLAME_WAIT + WAIT_IDLE] = {NULL, 195, 0, 30, 72},
    };
    struct flame_style style = styles[kind];
    if (kind >= FLAME_WAIT)
        style.label = wait_kind_name((enum wait_kind)(kind - FLAME_WAIT));
    return style;
}

unsigned colour_of_kind(enum flame_kind kind, const char *name)
{
    struct flame_style style = flame_style(kind);
    unsigned hash = 0;
    for (const char *c = name; *c; c++)
        hash = (hash * 31 + (unsigned char)*c) % 1009;
    double shade = *name && style.spread ? hash / 1009.0 - 0.5 : 0;
    return from_hsl(style.hue + style.spread * shade, style.saturation,
                    style.lightness + 5 * shade);
}

unsigned colour_of_change(double old, double new, double whole)
{
    double size = fabs(new - old);
    double strength =
        size > 0 ? fmin(1, 2 * size / fmax(old, new)) * fmin(1, 100 * size / whole) : 0;
    return from_hsl(new > old ? 6 : 214, 90 * sqrt(strength), 88 - 20 * strength);
}
