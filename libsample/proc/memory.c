#include "libsample/proc/memory.h"

#include "libsample/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

static bool parse_mapping(char *line, const char *program, struct proc_mapping *mapping)
{
    char permissions[5];
    char device[24], *minor;
    int path_at = 0;
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %23s %" SCNu64 " %n", &mapping->start,
               &mapping->end, permissions, &mapping->offset, device, &mapping->inode,
               &path_at) != 6)
        return false;
    unsigned major = strtoul(device, &minor, 16);
    mapping->device = makedev(major, *minor ? strtoul(minor + 1, NULL, 16) : 0);
    char *path = line + path_at;
    for (char *escape = path; (escape = strstr(escape, "\\012"));) {
        *escape++ = '\n';
        memmove(escape, escape + 3, strlen(escape + 3) + 1);
    }
    mapping->path = path;
    mapping->is_code = strchr(permissions, 'x');
    mapping->is_writable = strchr(permissions, 'w');
    mapping->is_shared = strchr(permissions, 's');
    mapping->is_program = program && strcmp(path, program) == 0;
    return true;
}

void proc_maps_parse(char *text, const char *program, struct proc_maps *maps)
{
    *maps = (struct proc_maps){.text = text};
    struct proc_mapping mapping;
    for (char *rest = text; rest;)
        if (parse_mapping(strsep(&rest, "\n"), program, &mapping))
            vec_push(&maps->mappings, mapping);
}

bool proc_maps(struct task_id task, struct proc_maps *maps)
{
    /* The link comes first: a thread that still has mappings afterwards was alive for both. */
    AUTO_FREE char *program = proc_program(task);
    proc_maps_parse(file_text("/proc/%d/task/%d/maps", task.pid, task.tid), program, maps);
    return maps->text;
}

void proc_maps_free(struct proc_maps *maps)
{
    vec_free(&maps->mappings);
    free(maps->text);
}

size_t proc_read(pid_t tid, uint64_t address, void *into, size_t size)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address of the other process. */
    const struct iovec ours = {into, size}, theirs = {(void *)(uintptr_t)address, size};
    ssize_t got = process_vm_readv(tid, &ours, 1, &theirs, 1, 0);
    if (got < 0 && errno == ENOSYS) { /* as in gVisor */
        AUTO_CLOSE int memory = proc_open_memory(tid);
        got = pread(memory, into, size, (off_t)address);
    }
    return got < 0 ? 0 : (size_t)got;
}

int proc_open_memory(pid_t pid)
{
    AUTO_FREE char *path = must_asprintf("/proc/%d/mem", pid);
    return open(path, O_RDONLY | O_CLOEXEC);
}
