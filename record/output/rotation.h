/* The files of a rotating recording: BASE.20261225T190000.123Z, which sort by age. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

char *rotation_name(const char *base, uint64_t ms_since_1970);
/* Whether a recorder holds one of them. */
bool rotation_in_use(int folder, const char *base);
/* Removes the oldest, but never `current`, until `keep` are left. Other names, and files
 * that are no recordings, are never touched. */
void rotation_prune(int folder, const char *folder_path, const char *base, const char *current,
                    uint64_t keep);
