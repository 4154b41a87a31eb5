/* What privileges this process has, and how a message asks for one. Root in a container lacks most
 * capabilities, and is not helped by the advice to be root. */
#pragma once

#include <linux/capability.h>
#include <stdbool.h>

/* Whether we have that capability, such as CAP_PERFMON. Those of a user namespace do not count. */
bool privilege_is_held(int capability);

struct privilege_text {
    char text[96];
};

struct privilege_text privilege_text(int capability, const char *name);
/* PRIVILEGE(SYS_PTRACE) is the words that follow "needs" or "takes". They last for one statement.
 */
#define PRIVILEGE(name) privilege_text(CAP_##name, #name).text
