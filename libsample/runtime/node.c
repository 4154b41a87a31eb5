/* Node.js writes a perf map or a jitdump when it is asked to. Only its names need any work. */
#include "libsample/runtime/runtime.h"

/* V8 puts the kind of code and a mark for its compiler before a function's name and place, as in
 * "JS:*hot /app.js:1:13". Without those, each function is one row however often it was compiled. */
char *node_plain_name(const char *name)
{
    static const char *const kinds[] = {
        "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Eval:", "Script:"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (strncmp(name, kinds[i], strlen(kinds[i])) != 0)
            continue;
        const char *rest = name + strlen(kinds[i]);
        if (*rest == 'o' && rest[1] && strchr("*+", rest[1]))
            rest++;
        rest += strspn(rest, "~^+*'");
        return must_asprintf("%s%s", *rest == ' ' || !*rest ? "(anonymous)" : "", rest);
    }
    return NULL;
}
