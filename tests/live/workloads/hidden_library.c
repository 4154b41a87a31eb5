/* A library whose time goes to a static function that lies right after a tiny exported one. Compile
 * it with -fno-toplevel-reorder. */
#include "burn.h"

DISTINCT int tiny(int number)
{
    return number + 1;
}

static DISTINCT void hidden(void)
{
    burn(0.2);
}

int main(void)
{
    hidden();
    return tiny(-1);
}
