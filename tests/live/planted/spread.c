/* Healthy: forty functions take equal shares. */
#include "planted.h"

#define FOUR(EACH, n) EACH(n##1) EACH(n##2) EACH(n##3) EACH(n##4)
#define EIGHT(EACH, n) FOUR(EACH, n##1) FOUR(EACH, n##2)
#define ALL(EACH) EIGHT(EACH, 1) EIGHT(EACH, 2) EIGHT(EACH, 3) EIGHT(EACH, 4) EIGHT(EACH, 5)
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
