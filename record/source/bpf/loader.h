/* Runs interpreters' walks in BPF, at each sample of the perf source. Loading the walks takes some
 * 30 ms, so the events get a stub that calls them, and they are loaded when an interpreter turns
 * up. */
#pragma once

#include "libsample/runtime/instant/captures.h"

struct bpf_walks;

/* Loads the stub. `captures` has an entry for each enum runtime_id, which is NULL for a runtime
 * that is not to be read. Returns NULL if BPF cannot be used, and the error then says what it
 * takes. */
struct bpf_walks *bpf_walks_open(struct captures *const *captures, size_t cpus,
                                 struct error *error);
/* The descriptor of the stub. */
int bpf_walks_program(const struct bpf_walks *walks);
/* Loads the walks, once. Returns a descriptor that is readable while there is something to serve,
 * or else -1, with an error as above. */
int bpf_walks_load(struct bpf_walks *walks, struct error *error);
/* Takes NULL. */
void bpf_walks_close(struct bpf_walks *walks);

/* These need the walks to be loaded, and use the captures. */
/* Gives the walks their plan for a process, if it has an interpreter. */
void bpf_walks_introduce(struct bpf_walks *walks, pid_t pid);
/* Does that for each address space that the walks have asked about. */
void bpf_walks_serve(struct bpf_walks *walks);
/* Moves what has been read into the captures. */
void bpf_walks_collect(struct bpf_walks *walks);
