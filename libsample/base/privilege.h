/* How a message asks for a privilege. Root in a container lacks most capabilities, and is not
 * helped by the advice to be root. */
#pragma once

#include <unistd.h>

/* PRIVILEGE("SYS_PTRACE") is the words that follow "needs" or "takes". */
#define PRIVILEGE(name)                                                                            \
    (geteuid() ? "root, or CAP_" name : "CAP_" name " (in Docker, --cap-add=" name ")")
