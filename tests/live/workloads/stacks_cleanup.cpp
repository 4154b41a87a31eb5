// Throws through functions that clean up, and that are called through pointers.
static volatile int sink;

struct Guard {
    ~Guard()
    {
        sink = 0;
    }
};

static void thrower()
{
    throw 1;
}
static void (*volatile to_thrower)() = thrower;

static void inner()
{
    Guard guard;
    to_thrower();
}
static void (*volatile to_inner)() = inner;

static void outer()
{
    Guard guard;
    to_inner();
}
static void (*volatile to_outer)() = outer;

int main()
{
    for (int i = 0; i < 60000; i++)
        try {
            to_outer();
        } catch (int) {
            sink = 0;
        }
}
