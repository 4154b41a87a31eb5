/* What a binary that holds CPython says about itself. Stripped ones export all that is needed. */
#pragma once

#include "libsample/runtime/instant/interpreter.h"
#include "libsample/runtime/python/messages.h"

/* Whether a file's name suggests an interpreter, which is much cheaper than to look inside. */
bool python_is_named(const char *path);
/* Fills in the layout, and the addresses as objdump shows them. */
enum interpreter_support python_examine(struct binary *binary,
                                        struct python_interpreter *interpreter);
bool python_may_have_jit(struct binary *binary);
bool python_is_greenlet(struct binary *binary);

/* Adds the evaluation loop, and the parts that the compiler has split off it. */
void python_find_loop(struct binary *binary, extent_vec *parts);
