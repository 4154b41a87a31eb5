/* Gives a living process to the runtime that can name and unwind its code by reading its memory. */
#include "libsample/base/file.h"
#include "libsample/catalog/jit_process.h"

#include <errno.h>

/* A binary is examined once, however many processes run it. Returns false if it cannot be read. */
static bool examine(struct catalog *catalog, struct jit_process *process,
                    const struct catalog_mapping *mapping, struct entry *entry, uint64_t *bias)
{
    struct error error = {0};
    struct binary *binary =
        entry->binary ?: copied_binary(catalog, &process->owner, mapping, &error);
    if (!binary)
        return false;
    if (!entry->is_examined)
        entry->facts = runtimes[entry->runtime].memory->examine(binary, &entry->refusal);
    entry->is_examined = true;
    /* The mapping starts on a page, which may be before the start of its segment. */
    uint64_t middle = mapping->size / 2, address = 0;
    bool is_placed = binary_vaddr(binary, mapping->pgoff + middle, &address);
    *bias = mapping->start + middle - address;
    if (binary != entry->binary)
        binary_close(binary);
    return is_placed;
}

static void attach(struct catalog *catalog, const struct catalog_mapping *mapping,
                   struct entry *entry)
{
    struct jit_process *process = jit_process_of(catalog, mapping->pid);
    struct jit_file *file = &process->files[entry->runtime];
    const struct memory_reader *reader = runtimes[entry->runtime].memory;
    uint64_t bias;
    if (file->runtime)
        return;
    bool is_readable = examine(catalog, process, mapping, entry, &bias);
    file->refusal = entry->refusal ?: file->refusal;
    if (!is_readable || !entry->facts)
        return;
    file->pid = (pid_t)mapping->pid;
    jit_attach(file, proc_open_memory(file->pid));
    if (file->fd < 0 && (errno == EACCES || errno == EPERM))
        file->refusal =
            "that needs CAP_SYS_PTRACE, or kernel.yama.ptrace_scope at 0 and the same user";
    else if (!file_has_proc())
        file->refusal = "/proc is not mounted";
    if (file->fd < 0)
        return;
    file->runtime = reader->attach(file, entry->facts, bias);
    file->timed = true;
    catalog->memories_read++;
    entry->has_generated_code = reader->names_own;
    if (!process->entry)
        process->language = entry->runtime;
}

void anonymous_file_mapped(struct catalog *catalog, const struct catalog_mapping *mapping,
                           struct entry *entry)
{
    if (!catalog->config.live)
        return;
    if (!entry->runtime_sought)
        entry->runtime = runtime_of_file(entry->path) ?: runtime_of_binary(entry->binary);
    entry->runtime_sought = true;
    if (!runtimes[entry->runtime].memory)
        return;
    map_set(&catalog->runtimes, mapping->pid, entry->runtime);
    if (catalog->config.runtimes_read >> entry->runtime & 1)
        attach(catalog, mapping, entry);
}

const struct unwind_rule *catalog_generated(struct catalog *catalog, uint32_t pid, uint64_t time,
                                            struct state *state, uint64_t *function)
{
    struct jit_process *process = jit_process_of(catalog, pid);
    struct jit_file *own = &process->files[process->language];
    return own->runtime ? runtimes[process->language].memory->rule(own, state, time, function)
                        : NULL;
}

bool catalog_has_generated_code(const struct catalog *catalog, uint32_t handle)
{
    return catalog->entries.at[handle]->has_generated_code;
}

bool catalog_runtime_names(struct catalog *catalog, uint32_t pid, uint64_t address, uint64_t time)
{
    struct jit_process *process = jit_process_of(catalog, pid);
    struct jit_file *own = &process->files[process->language];
    const struct memory_reader *memory = runtimes[process->language].memory;
    return own->runtime && memory->names_own && memory->names_own(own, address, time);
}
