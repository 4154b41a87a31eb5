// Inlined functions that DWARF gives the same bare name. It is built twice, once with -DOTHER.
static volatile unsigned long sink;
#define INLINE __attribute__((always_inline))

#ifdef OTHER
INLINE static inline void helper()
{
    sink = sink * 3;
}
void other()
{
    helper();
}
#else
namespace
{
struct A {
    INLINE static void run()
    {
        sink = sink * 5;
    }
};
struct B {
    INLINE static void run()
    {
        sink = sink * 7;
    }
};
} // namespace
INLINE static inline void helper()
{
    sink = sink * 9;
}
INLINE static inline void overloaded(int)
{
    sink = sink * 11;
}
INLINE static inline void overloaded(double)
{
    sink = sink * 13;
}
template <typename F> INLINE static inline void apply(F f)
{
    sink = sink + 1, f();
}
void other();

int main()
{
    A::run();
    B::run();
    helper();
    overloaded(1);
    overloaded(1.0);
    apply([]() INLINE { sink = sink * 17; });
    apply([]() INLINE { sink = sink * 19; });
    other();
}
#endif
