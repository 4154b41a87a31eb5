/* Two functions with the same code, and a third that merely has a second name. */
volatile unsigned long sink;

__attribute__((noinline)) void twin_a(void)
{
    for (long i = 0; i < 30000000; i++)
        sink = sink * 31 + i;
}

__attribute__((noinline)) void twin_b(void)
{
    for (long i = 0; i < 30000000; i++)
        sink = sink * 31 + i;
}

__attribute__((noinline)) void single(void)
{
    sink = sink * 33;
}

#ifndef __cplusplus
void second_name(void) __attribute__((alias("single")));
#endif

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1)
        twin_a();
    twin_b();
    single();
    return 0;
}
