/* A 32-bit x86 program that needs no 32-bit C library: -m32 -nostdlib -static. With an argument it
 * only shows that it runs. */
#ifdef __clang__
#define DISTINCT __attribute__((noinline, used))
#else
#define DISTINCT __attribute__((noipa, used))
#endif

DISTINCT static void leaf(int rounds)
{
    for (volatile int i = 0; i < rounds; i++) {
    }
}

DISTINCT static void outer(int rounds)
{
    leaf(rounds);
    leaf(0);
}

DISTINCT static void run(int argc)
{
    outer(argc > 1 ? 0 : 200000000);
    outer(0);
}

/* The kernel copies nothing from a stack pointer in an untouched page. The frames may end in one,
 * as the stack starts at random, so _start writes below them first. */
__asm__(".globl _start\n"
        ".type _start, @function\n"
        "_start: movl $0, -256(%esp)\n"
        "xor %ebp, %ebp; call run; mov $1, %eax; xor %ebx, %ebx; int $0x80\n"
        ".size _start, . - _start");
