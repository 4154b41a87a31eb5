#include "libsample/base/privilege.h"

#include "libsample/base/file.h"
#include "libsample/base/parse.h"

#include <stdio.h>

static bool is_in_user_namespace(void)
{
    AUTO_FREE char *ids = file_text("/proc/self/uid_map");
    return ids && !strstr(ids, "4294967295");
}

bool privilege_is_held(int capability)
{
    AUTO_FREE char *status = file_text("/proc/self/status");
    return parse_field(status, "\nCapEff:", 16) >> capability & 1 && !is_in_user_namespace();
}

struct privilege_text privilege_text(int capability, const char *name)
{
    struct privilege_text words;
    if (is_in_user_namespace())
        snprintf(words.text, sizeof words.text, "CAP_%s outside this user namespace", name);
    else if (privilege_is_held(capability))
        snprintf(words.text, sizeof words.text,
                 "CAP_%s, and no security module or seccomp filter in the way", name);
    else if (geteuid())
        snprintf(words.text, sizeof words.text, "root, or CAP_%s", name);
    else
        snprintf(words.text, sizeof words.text, "CAP_%s (in Docker, --cap-add=%s)", name, name);
    return words;
}
