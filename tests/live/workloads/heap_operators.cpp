// Each function holds 8 MB through one of C++'s operators, or one of an allocator's own calls.
#include <cstdint>
#include <cstdlib>
#include <dlfcn.h>
#include <new>

struct Plain {
    char bytes[256];
};

struct alignas(128) Aligned {
    char bytes[256];
};

enum {
    BLOCKS = 32768
};

static void *volatile last;
static void *blocks[BLOCKS];
static int handled, replaced;

#ifdef REPLACES
void *operator new(size_t size)
{
    replaced++;
    return malloc(size) ?: throw std::bad_alloc();
}
#endif

#define KEEPS(name, call)                                                                          \
    extern "C" __attribute__((noinline)) void name()                                               \
    {                                                                                              \
        for (int i = 0; i < BLOCKS; i++)                                                           \
            last = blocks[i] = (call);                                                             \
    }

static void *(*own_allocate)(size_t, int);
static void (*own_free)(void *, int);

KEEPS(by_new, new Plain)
KEEPS(by_array, new char[256])
KEEPS(by_nothrow, new (std::nothrow) Plain)
KEEPS(by_aligned, new Aligned)
KEEPS(by_own, own_allocate(256, 0))
KEEPS(deleted, i % 2 ? (void *)new Plain : i % 4 ? (void *)new Aligned : own_allocate(256, 0))

template <class Function> static void find(Function &function, const char *one, const char *other)
{
    function = reinterpret_cast<Function>(dlsym(RTLD_DEFAULT, one) ?: dlsym(RTLD_DEFAULT, other));
}

static bool throws()
{
    volatile size_t too_much = PTRDIFF_MAX;
    std::set_new_handler([] { std::set_new_handler(nullptr), handled++; });
    try {
        last = new char[too_much];
    } catch (const std::bad_alloc &) {
        return true;
    }
    return false;
}

int main(int count, char **)
{
    find(own_allocate, "mallocx", dlsym(RTLD_DEFAULT, "mi_malloc") ? "mi_malloc" : "malloc");
    find(own_free, "dallocx", dlsym(RTLD_DEFAULT, "mi_free") ? "mi_free" : "free");
    if (count > 1 && (!throws() || handled != !replaced))
        return 1;
    by_new(), by_array(), by_nothrow(), by_aligned(), by_own(), deleted();
    for (int i = 0; i < BLOCKS; i++)
        if (i % 2)
            delete static_cast<Plain *>(blocks[i]);
        else if (i % 4)
            delete static_cast<Aligned *>(blocks[i]);
        else
            own_free(blocks[i], 0);
#ifdef REPLACES
    return replaced < 3 * BLOCKS;
#endif
}
