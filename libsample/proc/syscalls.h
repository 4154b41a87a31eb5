#pragma once

#include "libsample/format/record.h"

/* The kind of wait in a system call with this number, for a program of our own word size. */
enum wait_kind wait_kind_of_syscall(int64_t number);
