/* A parser reports each bad field by throwing. */
#include "planted.h"

#include <stdexcept>

DISTINCT static bool parse_field(int field, bool throws)
{
    if (field % 2 && throws)
        throw std::invalid_argument("odd");
    return field % 2 == 0;
}

int main()
{
    bool throws = !is_mended();
    int good = 0;
    for (int field = 0; field < 1000000; field++) {
        try {
            good += parse_field(field, throws);
        } catch (const std::invalid_argument &) {
            continue;
        }
    }
    return good == 0;
}
