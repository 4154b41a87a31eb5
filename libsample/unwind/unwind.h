/* Turns a thread's registers and a copy of its stack into a list of frames.
 *
 * The caller owns address maps and frame numbers; this folder knows unwind rules and ABIs. Tables
 * and stacks are untrusted: whatever they hold, a walk ends soon and says why it did. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct binary;
struct state;
struct unwind_abi;
struct unwind_rule;
struct unwind_table;

/* x86-64, 32-bit x86, arm64 or ppc64le, on any little-endian host; NULL for others. EM_X86_64 that
 * is not 64-bit means 32-bit x86, as it does in the samples of an x86-64 kernel. */
const struct unwind_abi *unwind_abi(uint32_t machine, bool is_64bit);
/* The ELF e_machine that this program was built for. */
uint32_t unwind_host_machine(void);
/* The sample_regs_user to ask for. */
uint64_t unwind_register_mask(const struct unwind_abi *abi);

/* The rules of one binary, which must outlive the table. Never NULL; reads nothing until asked. */
struct unwind_table *unwind_table_new(struct binary *binary);
void unwind_table_free(struct unwind_table *table);
/* Says that the binary generates code without frame pointers, which has small frames and never
 * calls more of its kind. Set `has_hosts` in the space too. */
void unwind_table_set_host(struct unwind_table *table);
/* The rule for the code at a file offset, valid as long as the table; NULL if there is none. Equal
 * rules are stored once, but each call searches the table: keep the answer with the frame. */
const struct unwind_rule *unwind_rule_at(struct unwind_table *table, uint64_t offset);
/* Whether the rule, which may be NULL, is that of a signal's frame. */
bool unwind_is_signal(const struct unwind_rule *rule);
/* Whether a chain of frame pointers that ends at the call at this offset is whole. That holds for
 * main too, and for the C library's start-up code, which has no frame pointers. Keep the answer. */
bool unwind_is_root(struct unwind_table *table, uint64_t offset);

/* The numbers are those of the file format's enum stack_cut. */
enum unwind_end {
    UNWIND_WHOLE = 0,
    UNWIND_STACK_COPY = 1,
    UNWIND_NO_RULES = 2,
    UNWIND_BAD_RULES = 3,
    UNWIND_UNMAPPED = 4,
    UNWIND_DEPTH = 5,
    UNWIND_NO_STACK = 7,
    UNWIND_NO_IMAGE = 8,
    UNWIND_UNTOUCHED = 10,
    UNWIND_OTHER_STACK = 11,
    UNWIND_LEAVING = 21,
    UNWIND_AGAIN = 254,  /* never returned: a rule needs registers that cached steps dropped */
    UNWIND_JOINED = 255, /* no cut, and not in the format: see unwind_along_chain */
};

/* PERF_SAMPLE_REGS_USER and PERF_SAMPLE_STACK_USER. */
struct unwind_sample {
    uint64_t mask;         /* sample_regs_user */
    const void *registers; /* a little-endian 64-bit word for each bit of the mask; any alignment */
    const uint8_t *stack;
    size_t valid;     /* the record's dyn_size, at most `requested` */
    size_t requested; /* the record's size */
    /* The kernel's chain of user addresses, which starts with the program counter; or none. */
    const void *chain; /* as `registers` */
    size_t chain_length;
};

/* Makes the registers of a sample for a sleeping thread, of which /proc gives only these two. The
 * sample then points into `registers`. A walk works out x86 frame pointers where it needs them. */
void unwind_sample_at(const struct unwind_abi *abi, uint64_t sp, uint64_t pc, uint64_t registers[2],
                      struct unwind_sample *sample);

/* The same for the caller of a function, from its frame pointer, stack pointer and program counter
 * in that order. Not for ppc64le. */
void unwind_sample_of_caller(const struct unwind_abi *abi, const uint64_t registers[3],
                             struct unwind_sample *sample);

enum unwind_code {
    UNWIND_CODE_UNMAPPED,
    UNWIND_CODE_ANONYMOUS,  /* JIT code */
    UNWIND_CODE_FILE,       /* in a binary or the vDSO, with a rule or without */
    UNWIND_CODE_UNREADABLE, /* in a binary that is not at hand */
};

struct unwind_site {
    const struct unwind_rule *rule; /* or NULL */
    uint32_t frame;
    enum unwind_code code;
    bool asks_runtime; /* though it is in a binary, a runtime may have generated the code */
    uint64_t until;    /* the time up to which the same answer would be given */
};

enum {
    FLAT_ROW_BITS = 13
};

/* The step from one return address to the next. */
struct flat_row {
    uint64_t pc, until;
    uint32_t version, frame;
    uint16_t cfa_offset;
    /* Each says how many words below the CFA something is saved, or is 0 if it is not. For an
     * interpreter, the frame is that of the row whose `pc` is the complement of the function. */
    uint16_t return_at, fp_at;
    uint16_t sp_at : 6, function_at : 6;
    uint16_t from_fp : 1, lacks_rule : 1, is_generated : 1;
};

static inline size_t unwind_cache_index(uint32_t version, uint64_t address, unsigned bits)
{
    return (address + ((uint64_t)version << 20)) * 0x9e3779b97f4a7c15U >> (64 - bits);
}

/* The sampled process's address space. Embed one, and find yourself again with CONTAINER_OF. */
struct unwind_space {
    /* Asked once a frame: about the address itself for the leaf and for code that a signal
     * interrupted, otherwise about the return address less one. Only a leaf is kept if unmapped. */
    struct unwind_site (*site)(struct unwind_space *space, uint64_t address);
    /* The table of the binary mapped at an address, and the file offset; or NULL. Asked only near
     * code without rules, about words that may be no address at all: it should define no frame. */
    struct unwind_table *(*locate)(struct unwind_space *space, uint64_t address, uint64_t *offset);
    /* The rule that a runtime gives for a frame in generated code, or NULL. For an interpreter's
     * frame it also changes the site to that of the interpreted function. It may itself be NULL. */
    const struct unwind_rule *(*generated)(struct unwind_space *space, struct state *state,
                                           struct unwind_site *site);

    /* A cache of 1 << FLAT_ROW_BITS rows that start as zeros, or NULL. Those above are not asked
     * about a frame that it has for this version of the space, which is not 0, and this time. */
    struct flat_row *rows;
    uint32_t version;
    uint64_t time;
    uint32_t generated_frames; /* a walk adds the frames in anonymous code that the cache gave */
    /* NULL, or where a walk puts the stack pointer of each frame. They end with a 0 at the first
     * frame for which it is not known, so it needs room for one more than the frames. */
    uint64_t *stack_pointers;
    bool has_hosts; /* see unwind_table_set_host */
    /* Whether a word is an address in anonymous code. It defines no frame, and may be NULL. */
    bool (*is_anonymous)(struct unwind_space *space, uint64_t word);
};

/* Fills `frames`, leaf first, and sets `count`. There is at least the leaf, unless the registers
 * lack the program counter. Allocates nothing itself. */
enum unwind_end unwind_walk(const struct unwind_abi *abi, const struct unwind_sample *sample,
                            struct unwind_space *space, uint32_t *frames, size_t capacity,
                            size_t *count);
/* The kernel's chain of frame pointers lacks the caller of each function that has no frame record.
 * This walks a small copy as far as it goes. If it ends with UNWIND_JOINED, the chain's entries
 * from the index `entry` on are the callers of the last frame. After any other end the chain must
 * not be used. Not for ppc64le. */
enum unwind_end unwind_along_chain(const struct unwind_abi *abi, const struct unwind_sample *sample,
                                   struct unwind_space *space, uint32_t *frames, size_t capacity,
                                   size_t *count, size_t *entry);
/* The address of the copy's first byte, or 0. */
uint64_t unwind_stack_pointer(const struct unwind_abi *abi, const struct unwind_sample *sample);

/* The registers that hold the arguments of a system call, and the place of it. Returns false for
 * a 32-bit program, or if the sample lacks some registers. */
bool unwind_call_arguments(const struct unwind_abi *abi, const struct unwind_sample *sample,
                           uint64_t arguments[6], uint64_t *sp, uint64_t *pc);

/* A ppc64 kernel follows an interrupted address with the link register (entry 1) and the return
 * address that belongs in the caller's frame (entry 2), and cannot tell which are live. Given the
 * rule for that address, returns the entry that is not, or 0. */
unsigned unwind_ppc_stale_entry(const struct unwind_rule *rule);
