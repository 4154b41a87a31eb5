#include "report/tui/browser.h"

bool browser_run(const struct browser_options *options, struct error *error)
{
    return error_set(error, 0,
                     "%s needs ncursesw, and this oprep was built without it: install "
                     "libncurses-dev (Debian, Ubuntu) or ncurses-devel (Fedora) and build again",
                     options->live ? "--live" : "--browse");
}
