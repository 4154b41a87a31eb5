// Spends the same time in each of some functions whose names are easy to cut or confuse.
#include "burn.h"

#include <map>
#include <string>
#include <vector>

constexpr double each = 0.03;

enum class Colour {
    red,
    green
};

template <Colour> DISTINCT void paint()
{
    burn(each);
}

void left(int)
{
}

void right(int)
{
}

template <void (*)(int)> DISTINCT void through()
{
    burn(each);
}

struct Functor {
    DISTINCT void operator()(int) const
    {
        burn(each);
    }
    DISTINCT void operator()(double) const
    {
        burn(each);
    }
};

namespace
{
DISTINCT void unseen()
{
    burn(each);
}
} // namespace

template <typename Table> DISTINCT void tabulate(const Table &)
{
    burn(each);
}

int main()
{
    paint<Colour::red>();
    paint<Colour::green>();
    through<left>();
    through<right>();
    Functor()(1);
    Functor()(1.0);
    unseen();
    tabulate(std::map<std::string, std::vector<std::string>>());
}
