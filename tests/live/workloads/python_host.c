/* python_host LIBPYTHON CODE: loads the library, and twice starts Python, runs the code and
 * finalizes it. Then it keeps 4 MB of its own. */
#include <dlfcn.h>
#include <stdlib.h>

void *volatile kept;

__attribute__((noinline)) static void after_python(void)
{
    kept = malloc(4 << 20);
}

int main(int count, char **arguments)
{
    void *python = count == 3 ? dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    if (!python)
        return 2;
    for (int round = 0; round < 2; round++) {
        ((void (*)(void))dlsym(python, "Py_Initialize"))();
        if (((int (*)(const char *))dlsym(python, "PyRun_SimpleString"))(arguments[2]))
            return 1;
        ((void (*)(void))dlsym(python, "Py_Finalize"))();
    }
    after_python();
    return dlclose(python);
}
