/* System calls that leave errno alone, are no points of cancellation, and pass by whatever hooks a
 * program has. A failure is a negative errno. */
#pragma once

#include <errno.h>
#include <stdint.h>
#include <sys/syscall.h>

#if defined __x86_64__ && defined __LP64__
#define HAS_HEAP_LIBRARY 1

static inline long raw_call(long number, const long arguments[6])
{
    register long fourth __asm__("r10") = arguments[3];
    register long fifth __asm__("r8") = arguments[4];
    register long sixth __asm__("r9") = arguments[5];
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(fourth),
                       "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return number;
}
#elif defined __AARCH64EL__ && defined __LP64__
#define HAS_HEAP_LIBRARY 1

static inline long raw_call(long number, const long arguments[6])
{
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = arguments[0];
    register long x1 __asm__("x1") = arguments[1];
    register long x2 __asm__("x2") = arguments[2];
    register long x3 __asm__("x3") = arguments[3];
    register long x4 __asm__("x4") = arguments[4];
    register long x5 __asm__("x5") = arguments[5];
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
}
#else
#define HAS_HEAP_LIBRARY 0
#endif

#if HAS_HEAP_LIBRARY
#define RAW_CALL(name, ...) raw_call(SYS_##name, (const long[6]){__VA_ARGS__})
#else
static inline long no_call(const long arguments[6])
{
    (void)arguments;
    return -ENOSYS;
}

#define RAW_CALL(name, ...) no_call((const long[6]){__VA_ARGS__})
#endif
