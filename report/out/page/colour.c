#include "report/out/page/flame.h"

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

unsigned colour_of_kind(enum flame_kind kind, const char *name)
{
    static const struct {
        double hue, spread, saturation;
    } kinds[] = {
        [FLAME_USER] = {30, 30, 92},    [FLAME_INLINED] = {282, 24, 62},
        [FLAME_KERNEL] = {206, 20, 76}, [FLAME_JIT] = {125, 44, 48},
        [FLAME_UNKNOWN] = {30, 0, 14},  [FLAME_WAIT] = {172, 16, 42},
        [FLAME_GROUP] = {220, 0, 9},
    };
    unsigned hash = 0;
    for (const char *c = name; *c; c++)
        hash = (hash * 31 + (unsigned char)*c) % 1009;
    double shade = *name ? hash / 1009.0 - 0.5 : 0;
    return from_hsl(kinds[kind].hue + kinds[kind].spread * shade, kinds[kind].saturation,
                    kind == FLAME_GROUP ? 86 : 73 + 4 * shade);
}

unsigned colour_of_change(double old, double new, double whole)
{
    double size = fabs(new - old);
    double strength =
        size > 0 ? fmin(1, 2 * size / fmax(old, new)) * fmin(1, 100 * size / whole) : 0;
    return from_hsl(new > old ? 6 : 214, 90 * sqrt(strength), 88 - 20 * strength);
}
