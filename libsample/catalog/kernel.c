/* Kernel addresses: the kernel proper, its modules, and code that it generates. */
#include "libsample/kernel/kernel.h"

#include "libsample/base/file.h"
#include "libsample/base/privilege.h"
#include "libsample/catalog/private.h"

#include <sys/param.h>

/* A module, or one piece of generated code. */
struct region {
    uint64_t start, size;
    char *name; /* a module's path, or the code's symbol */
    bool generated;
    uint32_t handle; /* NO_ID until it is hit */
};

struct kernel {
    VEC(struct region) regions; /* the newest last */
    /* The kernel proper lies in one piece, so all between these two addresses of it is its own. */
    uint64_t core_low, core_high;
    struct map other_addresses; /* gives handles; it is cleared when code is loaded or unloaded */
    struct entry *core;

    struct build_id id;
    char *reference;  /* the symbol that fixes where the kernel was loaded */
    uint64_t address; /* of that symbol; 0 if hidden */

    /* Set up at the first address. */
    struct kallsyms *kallsyms; /* NULL if it is another kernel's */
    struct bpf_lookup *lookup;
    uint64_t to_running; /* what turns a recorded address into the running kernel's */
    struct binary *vmlinux;
    uint64_t to_vmlinux;
};

static struct kernel *kernel_of(struct catalog *catalog)
{
    if (!catalog->kernel)
        catalog->kernel = must_calloc(1, sizeof *catalog->kernel);
    return catalog->kernel;
}

void kernel_free(struct kernel *kernel)
{
    if (!kernel)
        return;
    vec_each (region, &kernel->regions)
        free(region->name);
    vec_free(&kernel->regions);
    map_free(&kernel->other_addresses);
    free(kernel->reference);
    kallsyms_free(kernel->kallsyms);
    bpf_lookup_free(kernel->lookup);
    binary_close(kernel->vmlinux);
    free(kernel);
}

bool catalog_check_vmlinux(const char *path, struct error *error)
{
    struct build_id running = kernel_build_id(NULL);
    struct binary *vmlinux = vmlinux_open(path, &running, NULL, error);
    binary_close(vmlinux);
    return vmlinux;
}

static void open_vmlinux(struct catalog *catalog, struct kernel *kernel)
{
    struct error error;
    uint64_t vaddr;
    kernel->vmlinux = vmlinux_open(catalog->config.vmlinux, &kernel->id, NULL, &error);
    if (!kernel->vmlinux) {
        catalog_warn(catalog, "%s.", error.text);
    } else if (kernel->address && function_address(kernel->vmlinux, kernel->reference, &vaddr)) {
        kernel->to_vmlinux = vaddr - kernel->address;
    } else {
        binary_close(kernel->vmlinux);
        kernel->vmlinux = NULL;
    }
}

static void set_up(struct catalog *catalog, struct kernel *kernel)
{
    struct build_id running = kernel_build_id(NULL);
    if (catalog->config.live)
        kernel->id = running;
    else if (!kernel->id.len)
        kernel->id = catalog_listed_id(catalog, "[kernel.kallsyms]");

    if (catalog->config.live || (build_id_equal(&kernel->id, &running) && kernel->address)) {
        kernel->kallsyms = kallsyms_new("/proc/kallsyms");
        if (!kernel->reference)
            kernel->reference =
                must_strdup(kallsyms_reference(kernel->kallsyms, "_text") ? "_text" : "_stext");
        uint64_t now = kallsyms_reference(kernel->kallsyms, kernel->reference);
        if (catalog->config.live)
            kernel->address = now;
        kernel->to_running = now - kernel->address;
        /* BPF must not reveal addresses that kptr_restrict hides. */
        kernel->lookup = now ? bpf_lookup_new() : NULL;
        if (!now) {
            kallsyms_free(kernel->kallsyms);
            kernel->kallsyms = NULL;
        }
    }
    if (catalog->config.vmlinux)
        open_vmlinux(catalog, kernel);
    kernel->core = entry_new(catalog, IMAGE_KERNEL, "[kernel]");
    kernel->core->identity.build_id = kernel->id;
    kernel->core->base = kernel->address;
}

static bool find_in_running(struct kernel *kernel, uint64_t address,
                            struct kernel_function *function)
{
    if (kernel->lookup)
        return bpf_lookup_find(kernel->lookup, address, function);
    return kernel->kallsyms && kallsyms_find(kernel->kallsyms, address, function);
}

static struct region *add_region(struct kernel *kernel, uint64_t start, uint64_t size,
                                 const char *name, bool generated)
{
    vec_push(&kernel->regions, (struct region){.start = start,
                                               .size = size,
                                               .name = must_strdup(name),
                                               .generated = generated,
                                               .handle = NO_ID});
    return vec_last(&kernel->regions);
}

void catalog_ksymbol(struct catalog *catalog, uint64_t address, uint64_t size, const char *name,
                     bool gone)
{
    struct kernel *kernel = kernel_of(catalog);
    map_free(&kernel->other_addresses);
    if (!gone) {
        add_region(kernel, address, size, name, true);
        return;
    }
    for (size_t i = kernel->regions.len; i--;) {
        struct region *region = &kernel->regions.at[i];
        if (region->generated && region->start == address) {
            free(region->name);
            memmove(region, region + 1, (--kernel->regions.len - i) * sizeof *region);
            return;
        }
    }
}

void catalog_map_kernel(struct catalog *catalog, const struct catalog_mapping *mapping)
{
    struct kernel *kernel = kernel_of(catalog);
    /* perf names this mapping after its kernel image and a symbol, as in [kernel.kallsyms]_text. */
    const char *symbol = strrchr(mapping->path, '_') ?: "";
    if (!strncmp(mapping->path, "[kernel.kallsyms", 16) || !strcmp(symbol, "_text") ||
        !strcmp(symbol, "_stext")) {
        if (kernel->reference || !*symbol)
            return;
        kernel->reference = must_strdup(symbol);
        kernel->address = mapping->pgoff;
        kernel->id = build_id_from(mapping->build_id.at, mapping->build_id.len);
    } else if (mapping->start && strncmp(mapping->path, "__entry_", 8) != 0) {
        if (mapping->build_id.len)
            catalog_build_id(catalog, mapping->path, mapping->build_id);
        add_region(kernel, mapping->start, mapping->size, mapping->path, false);
        map_free(&kernel->other_addresses);
    }
}

static uint32_t region_handle(struct catalog *catalog, struct region *region)
{
    if (region->handle != NO_ID)
        return region->handle;
    const char *path = !region->generated                  ? region->name
                       : !strncmp(region->name, "bpf_", 4) ? "[bpf]"
                                                           : "[kernel-generated]";
    struct entry *entry = entry_new(catalog, IMAGE_MODULE, path);
    entry->base = region->start;
    if (region->generated) {
        entry->identity.checksum = ++catalog->serial;
        entry->generated = (struct extent){region->start, region->size, must_strdup(region->name)};
    } else if (catalog->config.live) {
        AUTO_FREE char *module = must_memdup(path + 1, strlen(path) - 2);
        entry->identity.build_id = kernel_build_id(module);
    } else {
        entry->identity.build_id = catalog_listed_id(catalog, path);
    }
    return region->handle = entry->handle;
}

/* A live module's region has no size: its parts are scattered, so only a symbol's module tells
 * whether an address belongs to it. */
static struct region *running_region(struct kernel *kernel, const struct kernel_function *function)
{
    const struct extent *extent = &function->extent;
    if (!strcmp(function->module, "bpf") || !strncmp(function->module, "__builtin__", 11))
        return add_region(kernel, extent->start, extent->size, extent->name, true);
    AUTO_FREE char *path = must_asprintf("[%s]", function->module);
    vec_each (region, &kernel->regions)
        if (!region->generated && !strcmp(region->name, path))
            return region;
    return add_region(kernel, kernel_module(function->module).base, 0, path, false);
}

static uint32_t locate(struct catalog *catalog, struct kernel *kernel, uint64_t address)
{
    if (!kernel->core)
        set_up(catalog, kernel);
    struct region *region = NULL;
    for (size_t i = kernel->regions.len; !region && i--;)
        if (address - kernel->regions.at[i].start < kernel->regions.at[i].size)
            region = &kernel->regions.at[i];
    struct kernel_function function = {0};
    bool known = !region && catalog->config.live && find_in_running(kernel, address, &function);
    if (known && function.module)
        region = running_region(kernel, &function);

    uint32_t handle = region ? region_handle(catalog, region) : kernel->core->handle;
    if (known && !region) {
        kernel->core_low = MIN(kernel->core_low ?: address, address);
        kernel->core_high = MAX(kernel->core_high, address);
    } else {
        map_set(&kernel->other_addresses, address, handle);
    }
    return handle;
}

struct catalog_place catalog_kernel(struct catalog *catalog, uint64_t address)
{
    struct kernel *kernel = kernel_of(catalog);
    bool is_core = address && address >= kernel->core_low && address <= kernel->core_high;
    uint32_t handle = is_core ? kernel->core->handle : map_get(&kernel->other_addresses, address);
    return (struct catalog_place){handle == NO_ID ? locate(catalog, kernel, address) : handle,
                                  address};
}

struct extent catalog_kernel_function(struct catalog *catalog, uint64_t address)
{
    struct kernel *kernel = kernel_of(catalog);
    struct kernel_function function;
    if (kernel->vmlinux &&
        function_named(kernel->vmlinux, address + kernel->to_vmlinux, &function.extent))
        function.extent.start -= kernel->to_vmlinux;
    else if (find_in_running(kernel, address + kernel->to_running, &function))
        function.extent.start -= kernel->to_running;
    else
        return (struct extent){.name = ""};
    return function.extent;
}

static void warn_hidden(struct catalog *catalog)
{
    if (!catalog->config.live) {
        catalog_warn(catalog,
                     "Kernel functions have no names: the recording does not say where the kernel "
                     "was loaded. Record as root, with kernel.kptr_restrict at most 1.");
        return;
    }
    if (!file_has_proc()) {
        catalog_warn(catalog, "Kernel functions have no names, as /proc was not mounted.");
        return;
    }
    AUTO_FREE char *restricted = file_text("/proc/sys/kernel/kptr_restrict");
    AUTO_FREE char *paranoid = file_text("/proc/sys/kernel/perf_event_paranoid");
    catalog_warn(
        catalog,
        "Kernel functions have no names: /proc/kallsyms hid its addresses (kernel.kptr_restrict "
        "was %s, kernel.perf_event_paranoid %s). Seeing them takes %s, with kptr_restrict at most "
        "1; or set kptr_restrict to 0 and perf_event_paranoid to 1.",
        restricted ?: "unreadable", paranoid ?: "unreadable", PRIVILEGE(SYSLOG));
}

static void core_hit(struct catalog *catalog, struct entry *entry, uint64_t address)
{
    struct kernel *kernel = catalog->kernel;
    struct kernel_function function;
    /* A reader takes the image's base for _text, unless this symbol says otherwise. */
    if (kernel->address && strcmp(kernel->reference, "_text") != 0)
        entry_name(catalog, entry, &(struct extent){kernel->address, 0, kernel->reference}, 0);
    if (kernel->vmlinux &&
        function_named(kernel->vmlinux, address + kernel->to_vmlinux, &function.extent)) {
        entry_name(catalog, entry, &function.extent, kernel->to_vmlinux);
    } else if (find_in_running(kernel, address + kernel->to_running, &function) &&
               !function.module) {
        function.extent.start -= kernel->to_running;
        entry_name(catalog, entry, &function.extent, 0);
    } else if (!kernel->address && !entry->warned) {
        warn_hidden(catalog);
        entry->warned = true;
    }
}

/* Whether the running kernel has this very module, in the same place. */
static bool is_running_module(const struct catalog *catalog, const struct entry *entry,
                              const char *module)
{
    if (catalog->config.live)
        return strlen(entry->path) == strlen(module) + 2 &&
               !strncmp(entry->path + 1, module, strlen(module));
    struct build_id id = kernel_build_id(module);
    return build_id_equal(&id, &entry->identity.build_id) &&
           kernel_module(module).base == entry->base;
}

void kernel_hit(struct catalog *catalog, struct entry *entry, uint64_t address)
{
    struct kernel_function function;
    if (entry->kind == IMAGE_KERNEL)
        core_hit(catalog, entry, address);
    else if (entry->generated.name)
        entry_name(catalog, entry, &entry->generated, 0);
    else if (find_in_running(catalog->kernel, address, &function) && function.module &&
             is_running_module(catalog, entry, function.module))
        entry_name(catalog, entry, &function.extent, 0);
}

void kernel_restart(struct catalog *catalog)
{
    struct kernel *kernel = catalog->kernel;
    if (!kernel || !kernel->core)
        return;
    kernel->core->kept = true;
    vec_each (region, &kernel->regions)
        if (region->handle != NO_ID)
            catalog_keep(catalog, region->handle);
    map_free(&kernel->other_addresses);
    /* Modules may have come and gone. */
    if (kernel->kallsyms && !kernel->lookup && kernel->regions.len) {
        kallsyms_free(kernel->kallsyms);
        kernel->kallsyms = kallsyms_new("/proc/kallsyms");
    }
}
