// Calls that end in an exception as often as they return, for --span.
#include <cstdio>
#include <stdexcept>

namespace shop
{
struct Till {
    __attribute__((noinline)) int ring(int item)
    {
        if (item % 2)
            throw std::runtime_error("no such item");
        return total += item;
    }
    int total = 0;
};
} // namespace shop

int main(int argc, char ** /*argv*/)
{
    shop::Till till;
    int caught = 0;
    for (int item = 0; item < 19 + argc; item++) {
        try {
            till.ring(item);
        } catch (const std::exception &) {
            caught++;
        }
    }
    std::printf("%d caught, total %d\n", caught, till.total);
}
