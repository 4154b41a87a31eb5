#include "libsample/unwind/table.h"

#include "libsample/cfi/runtime_tables.h"
#include "libsample/elf/function.h"

#include <gelf.h>

struct unwind_table *unwind_table_new(struct binary *binary)
{
    struct unwind_table *table = must_calloc(1, sizeof *table);
    table->binary = binary;
    bool is_x32 = binary_machine(binary) == EM_X86_64 && !binary_is_64bit(binary);
    if (!binary_is_big_endian(binary) && !is_x32)
        table->abi = unwind_abi(binary_machine(binary), binary_is_64bit(binary));
    return table;
}

void unwind_table_free(struct unwind_table *table)
{
    if (!table)
        return;
    cfi_free(&table->eh);
    cfi_free(&table->debug);
    interner_free(&table->rules);
    map_free(&table->inferred);
    map_free(&table->calls);
    map_free(&table->arrivals);
    map_free(&table->returns);
    map_free(&table->callees);
    map_free(&table->roots);
    map_free(&table->call_kinds);
    map_free(&table->delivering);
    map_free(&table->has_thunks);
    vec_free(&table->found);
    free(table);
}

static void open_table(struct unwind_table *table)
{
    static const char *const plt_names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    Elf *elf = binary_elf(table->binary);
    table->opened = true;
    table->eh = binary_eh_frame(table->binary);

    GElf_Ehdr header;
    table->entry = gelf_getehdr(elf, &header) ? header.e_entry : 0;
    for (size_t i = 0; i < COUNT_OF(plt_names); i++)
        table->plts[i] = binary_span(table->binary, plt_names[i]);
}

static struct cfi *debug_cfi(struct unwind_table *table)
{
    if (!table->opened_debug) {
        table->opened_debug = true;
        table->debug = binary_debug_frame(table->binary);
        struct binary *debug = table->debug.frames.size ? NULL : binary_debug(table->binary);
        if (debug)
            table->debug = binary_debug_frame(debug);
    }
    return &table->debug;
}

static bool table_row(struct unwind_table *table, struct cfi *cfi, uint64_t offset,
                      uint64_t address, struct cfi_row *row)
{
    struct cfi_entry entry;
    enum cfi_answer answer = cfi_find(cfi, address, &entry);
    if (answer == CFI_NONE)
        return false;
    if (answer == CFI_CORRUPT || !cfi_run(cfi, &entry, address, row)) {
        *row = (struct cfi_row){.flags = RULE_BAD};
        return true;
    }
    row->is_last_byte = address + 1 == entry.start + entry.size;
    leaving_mend_row(table, cfi, &entry,
                     (struct extent){offset - (address - entry.start), entry.size}, offset, row);
    return true;
}

/* Compilers give a thunk's own word no rule, or a wrong one. The rule at its start is right. */
static bool thunk_row(struct unwind_table *table, uint64_t offset, uint64_t address,
                      struct cfi_row *row)
{
    struct thunk_place place;
    if (!abi_is_x86(table->abi) || !thunk_around(table, offset, &place))
        return false;
    int word = table->abi->word;
    if (place.is_called_inline ||
        !table_row(table, &table->eh, offset - place.distance, address - place.distance, row))
        stub_frameless_row(table->abi, 0, row);
    if (row->cfa.how == RECOVER_REGISTER && row->cfa.from == X86_SP)
        row->cfa.offset = (int32_t)((uint32_t)row->cfa.offset + (uint32_t)(place.pushed * word));
    return true;
}

bool table_locate(struct unwind_table *table, uint64_t offset, uint64_t *address)
{
    if (!table->abi || !binary_vaddr(table->binary, offset, address))
        return false;
    if (!table->opened)
        open_table(table);
    return true;
}

const char *table_function(const struct unwind_table *table, uint64_t offset, uint64_t *start)
{
    uint64_t address;
    struct extent function;
    if (!binary_vaddr(table->binary, offset, &address) ||
        !function_named(table->binary, address, &function))
        return NULL;
    *start = offset - (address - function.start);
    return function.name;
}

const struct unwind_rule *unwind_rule_at(struct unwind_table *table, uint64_t offset)
{
    uint64_t address;
    struct cfi_row row;
    if (!table_locate(table, offset, &address))
        return NULL;
    struct runtime_tables *runtime = binary_runtime_tables(table->binary);
    if ((runtime && runtime->row(runtime, address, &row)) ||
        thunk_row(table, offset, address, &row))
        return rule_intern(&table->rules, &row);
    bool has_row = table_row(table, &table->eh, offset, address, &row);
    if ((!has_row || row.is_last_byte) && root_ends_coroutine(table, offset + 1)) {
        row = (struct cfi_row){.flags = RULE_OUTERMOST | RULE_PLANTED};
    } else if (has_row) {
        /* Where arm64's vDSO has a rule for its signal frame, it skips the interrupted code. */
        if (row.flags & RULE_SIGNAL && table->abi->machine == EM_AARCH64)
            stub_signal_row(table, offset, &row);
        else if (table->abi->machine == EM_AARCH64)
            stub_mend_arm_resolver(&row);
        else if (table->abi->machine == EM_PPC64)
            stub_mend_ppc_epilogue(table, offset, &row);
    } else if (!stub_signal_row(table, offset, &row) &&
               !table_row(table, debug_cfi(table), offset, address, &row) &&
               !stub_row(table, offset, address, &row) && !leaving_row(table, offset, &row)) {
        return NULL;
    }
    return rule_intern(&table->rules, &row);
}

bool unwind_is_signal(const struct unwind_rule *rule)
{
    return rule_has(rule, RULE_SIGNAL);
}

unsigned unwind_ppc_stale_entry(const struct unwind_rule *rule)
{
    bool has_frame = rule->cfa.from != PPC_SP || rule->cfa.offset;
    for (const struct step *step = rule->steps; step < rule->steps + rule->saved; step++) {
        if (step->slot == PPC_LINK && has_frame)
            return 1;
    }
    return has_frame ? 2 : 0;
}
