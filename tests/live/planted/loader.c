/* A large plugin is loaded anew for each job. */
#include "planted.h"

#include <dlfcn.h>

DISTINCT static void *load_plugin(void)
{
    void *plugin = dlopen("./plugin.so", RTLD_NOW);
    if (!plugin)
        exit(1);
    return plugin;
}

int main(void)
{
    for (int job = 0; job < 250; job++) {
        void *plugin = load_plugin();
        compute(100);
        if (!is_mended())
            dlclose(plugin);
    }
    return 0;
}
