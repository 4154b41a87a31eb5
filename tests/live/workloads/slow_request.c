/* slow_request: five requests of 10 ms of CPU time. The third also sleeps for 200 ms, in stall,
 * which is inlined. */
#include "../../../record/source/spans/oprec.h"
#include "burn.h"

#include <unistd.h>

static inline __attribute__((always_inline)) int stall(void)
{
    return usleep(200000) + 1;
}

int main(void)
{
    for (int i = 0; i < 5; i++) {
        oprec_span_begin("request");
        burn(0.01);
        if (i == 2)
            stall();
        oprec_span_end();
    }
    return 0;
}
