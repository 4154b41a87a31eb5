/* Sends a report that is longer than the terminal through the user's pager. */
#pragma once

#include <stdio.h>

/* A stream to use in place of stdout, or NULL if there is to be no pager. Closing it waits for the
 * user to leave the pager. */
FILE *pager_open(void);
