/* --format=bolt: BOLT's profile: a line for each branch or, without branch records, each address.
 */
#include "report/out/data/feedback/program.h"

#include "libsample/base/intern.h"

#include <errno.h>
#include <gelf.h>
#include <inttypes.h>

struct local_symbol {
    uint64_t address;
    const char *name;
    uint32_t number; /* among the locals of its name, from 1 */
};

typedef VEC(struct local_symbol) local_vec;

static int by_address(const void *left, const void *right)
{
    const struct local_symbol *a = left, *b = right;
    return COMPARE(a->address, b->address);
}

/* BOLT calls a local symbol NAME/N, and numbers those of one name in the order of their addresses.
 */
static void read_locals(Elf *elf, local_vec *locals)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    Elf_Data *data;
    const char *name;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB &&
            (data = elf_getdata(section, NULL)))
            for (int i = 0; gelf_getsym(data, i, &symbol); i++)
                if (GELF_ST_BIND(symbol.st_info) == STB_LOCAL &&
                    GELF_ST_TYPE(symbol.st_info) != STT_FILE && symbol.st_value &&
                    (name = elf_strptr(elf, header.sh_link, symbol.st_name)) && *name)
                    vec_push(locals, (struct local_symbol){symbol.st_value, name});
    vec_sort(locals, by_address);
    AUTO(interner_free) struct interner names = {0};
    AUTO_FREE uint32_t *seen = must_calloc(locals->len + 1, sizeof *seen);
    vec_each (local, locals)
        local->number = ++seen[intern_string(&names, local->name)];
}

/* A place is a 1, a function and an offset in it; or a 0 for anywhere else. */
static void print_place(FILE *out, const struct program_counts *counts, const local_vec *locals,
                        const struct profile_frame *frame)
{
    const struct profile_function *function = &counts->selection->functions.at[frame->function];
    if (frame->image != counts->image || !function->named || !is_one_word(function->mangled)) {
        fputs("0 [unknown] 0 ", out);
        return;
    }
    fprintf(out, "1 %s", function->mangled);
    const struct local_symbol wanted = {function->address};
    const struct local_symbol *local = vec_search(locals, &wanted, by_address);
    while (local && local > locals->at && local[-1].address == function->address)
        local--;
    for (; local && local < locals->at + locals->len && local->address == function->address;
         local++)
        if (!strcmp(local->name, function->mangled)) {
            fprintf(out, "/%" PRIu32, local->number);
            break;
        }
    fprintf(out, " %" PRIx64 " ", frame->address - function->address);
}

/* Returns whether there were any. BOLT adds up the lines of one branch. */
static bool print_branches(FILE *out, const struct program_counts *counts, const local_vec *locals)
{
    const struct selection *selection = counts->selection;
    bool any = false;
    vec_each (branch, &selection->branches)
        if (program_has_branch(counts, branch)) {
            print_place(out, counts, locals, &selection->frames.at[branch->from]);
            print_place(out, counts, locals, &selection->frames.at[branch->to]);
            fprintf(out, "%" PRIu64 " %" PRIu64 "\n", branch->mispredicted, branch->count);
            any = true;
        }
    return any;
}

/* A long block gets more samples of time or of instructions than a short one that runs as often.
 * BOLT allows for that only if the event's name holds "cycles" or "instructions". */
static const char *name_suffix(const struct record_event *event)
{
    if (is_one_word(event->name) &&
        (strstr(event->name, "cycles") || strstr(event->name, "instructions")))
        return "";
    if (!strcmp(event->unit, "ns") || !strcmp(event->unit, "cycles"))
        return "-as-cycles";
    bool counts_instructions = !strncasecmp(event->name, "INST_RETIRED", 12) ||
                               !strncasecmp(event->name, "PM_INST_CMPL", 12) ||
                               !strncasecmp(event->name, "RETIRED_INSTRUCTIONS", 20);
    return counts_instructions ? "-as-instructions" : "";
}

static void print_samples(FILE *out, const struct program_counts *counts, const local_vec *locals)
{
    const struct record_event *event = &selection_main(counts->selection)->is;
    fprintf(out, "no_lbr %s%s:\n", is_one_word(event->name) ? event->name : "samples",
            name_suffix(event));
    vec_each (address, &counts->addresses) {
        print_place(out, counts, locals, address->frame);
        fprintf(out, "%" PRIu64 "\n", address->count);
    }
}

bool bolt_write(const struct report *report, struct error *error)
{
    AUTO(program_counts_free) struct program_counts counts;
    if (!program_counts_build(&counts, report->selection, "bolt", error))
        return false;
    if (!binary_has_section(counts.binary, ".symtab"))
        return error_set(error, ENODATA,
                         "BOLT needs the symbols of %s; link it with -Wl,-q, and do not strip it",
                         counts.path);
    if (!binary_has_section(counts.binary, ".rela.text"))
        selection_warn(
            report->selection,
            "%s has no relocations, so BOLT cannot move its functions. Link it with -Wl,-q",
            counts.path);

    AUTO_VEC local_vec locals = {0};
    read_locals(binary_elf(counts.binary), &locals);
    if (!print_branches(report->out, &counts, &locals))
        print_samples(report->out, &counts, &locals);
    return true;
}
