/* Healthy: forty functions take equal shares. */
#include "planted.h"

#define TEN(EACH, n)                                                                               \
    EACH(n##0)                                                                                     \
    EACH(n##1) EACH(n##2) EACH(n##3) EACH(n##4) EACH(n##5) EACH(n##6) EACH(n##7) EACH(n##8)        \
        EACH(n##9)
#define ALL(EACH) TEN(EACH, 1) TEN(EACH, 2) TEN(EACH, 3) TEN(EACH, 4)
#define DEFINE(n)                                                                                  \
    DISTINCT static void pass_##n(void)                                                            \
    {                                                                                              \
        compute(1500);                                                                             \
    }
#define CALL(n) pass_##n();

ALL(DEFINE)

int main(void)
{
    for (int round = 0; round < 10; round++) {
        ALL(CALL)
    }
    return 0;
}
