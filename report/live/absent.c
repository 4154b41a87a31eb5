#include "report/live/live.h"

bool live_run(const struct request *request, struct error *error)
{
    (void)request;
    return error_set(error, 0,
                     "--live needs ncursesw, and this oprep was built without it: install "
                     "libncurses-dev (Debian, Ubuntu) or ncurses-devel (Fedora) and build again");
}
