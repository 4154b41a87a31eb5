/* Stands for loader.c in a build without libbpf or clang. */
#include "record/source/bpf/loader.h"

#include <errno.h>

struct bpf_walks *bpf_walks_open(struct captures *const *captures, size_t cpus, struct error *error)
{
    (void)captures, (void)cpus;
    error_format(error, ENOSYS, "an oprec that was built with libbpf and clang");
    return NULL;
}

int bpf_walks_program(const struct bpf_walks *walks)
{
    (void)walks;
    return 0;
}

int bpf_walks_load(struct bpf_walks *walks, struct error *error)
{
    (void)walks, (void)error;
    return -1;
}

void bpf_walks_close(struct bpf_walks *walks)
{
    (void)walks;
}

void bpf_walks_introduce(struct bpf_walks *walks, pid_t pid)
{
    (void)walks, (void)pid;
}

void bpf_walks_serve(struct bpf_walks *walks)
{
    (void)walks;
}

void bpf_walks_collect(struct bpf_walks *walks)
{
    (void)walks;
}
