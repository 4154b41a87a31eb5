#include "events/names/pmu.h"

#include "events/names/inventory.h"
#include "events/names/sysfs.h"
#include "libsample/base/file.h"
#include "libsample/base/parse.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <strings.h>

bool pmu_read(struct pmu *pmu, const char *sysfs, const char *name)
{
    *pmu = (struct pmu){must_strdup(name), must_asprintf(SYSFS_PMUS "/%s", sysfs, name)};
    AUTO_FREE char *type = file_text("%s/type", pmu->folder);
    AUTO_FREE char *cpus = file_text("%s/cpus", pmu->folder);
    if (!cpus) {
        cpus = file_text("%s/cpumask", pmu->folder);
        pmu->is_package = cpus != NULL;
    }
    uint64_t number;
    struct error ignored;
    if (!type || !parse_number(type, 0, UINT32_MAX, &number, &ignored) ||
        (cpus && !cpulist_parse(&pmu->cpus, cpus, &ignored))) {
        pmu_free(pmu);
        return false;
    }
    pmu->type = (uint32_t)number;
    return true;
}

void pmu_free(struct pmu *pmu)
{
    free(pmu->name);
    free(pmu->folder);
    cpulist_free(&pmu->cpus);
    *pmu = (struct pmu){0};
}

/* Files such as NAME.scale describe an event, and are none. */
static bool is_alias(const char *file)
{
    static const char *const suffixes[] = {".scale", ".unit", ".per-pkg", ".snapshot"};
    const char *dot = strrchr(file, '.');
    for (size_t i = 0; dot && i < COUNT_OF(suffixes); i++)
        if (strcasecmp(dot, suffixes[i]) == 0)
            return false;
    return true;
}

void pmu_aliases(const struct pmu *pmu, string_vec *names)
{
    AUTO(string_vec_free) string_vec files = {0};
    sysfs_list(&files, "%s/events", pmu->folder);
    vec_each (file, &files)
        if (is_alias(*file))
            vec_push(names, must_strdup(*file));
}

char *pmu_find_alias(const struct pmu *pmu, const char *name)
{
    return is_alias(name) ? sysfs_find(name, "%s/events", pmu->folder) : NULL;
}

bool pmu_raw_code(const char *word, uint64_t *code)
{
    if (tolower((unsigned char)*word) != 'r')
        return false;
    word += strncasecmp(word + 1, "0x", 2) == 0 ? 3 : 1;
    if (!*word || word[strspn(word, "0123456789abcdefABCDEF")])
        return false;
    errno = 0;
    *code = strtoull(word, NULL, 16);
    return errno == 0;
}

/* Which config word the first `length` characters name, or -1. */
static int config_word(const char *name, size_t length)
{
    static const char *const names[CONFIG_WORDS] = {"config", "config1", "config2"};
    for (int i = 0; i < CONFIG_WORDS; i++)
        if (strlen(names[i]) == length && strncasecmp(name, names[i], length) == 0)
            return i;
    return -1;
}

bool pmu_format_apply(const char *format, uint64_t value, uint64_t config[CONFIG_WORDS],
                      struct error *error)
{
    const char *ranges = strchr(format, ':');
    int word = ranges ? config_word(format, (size_t)(ranges - format)) : -1;
    /* Bit ranges are written as CPU lists are. */
    AUTO(cpulist_free) struct cpulist bits = {0};
    if (word < 0 || !cpulist_parse(&bits, ranges + 1, error) || !bits.len ||
        vec_last(&bits)->number > 63)
        return error_set(error, EINVAL, "its format '%s' is not one that oprec can set", format);
    if (bits.len < 64 && value >> bits.len)
        return error_set(error, ERANGE, "%#" PRIx64 " does not fit; the most is %#" PRIx64, value,
                         (UINT64_C(1) << bits.len) - 1);
    vec_each (bit, &bits) {
        config[word] = (config[word] & ~(UINT64_C(1) << bit->number)) | (value & 1) << bit->number;
        value >>= 1;
    }
    return true;
}

static bool refuse_term(const struct pmu *pmu, const char *key, struct error *error)
{
    AUTO(string_vec_free) string_vec known = {0};
    pmu_aliases(pmu, &known);
    sysfs_list(&known, "%s/format", pmu->folder);
    AUTO_FREE char *advice = nearest_advice(key, &known);
    return error_set(error, EINVAL, "%s has no event or field '%s'; %s", pmu->name, key, advice);
}

static bool apply_field(const struct pmu *pmu, const char *term, uint64_t config[CONFIG_WORDS],
                        struct error *error)
{
    size_t length = strcspn(term, "=");
    AUTO_FREE char *key = must_memdup(term, length);
    AUTO_FREE char *field = sysfs_find(key, "%s/format", pmu->folder);
    AUTO_FREE char *format = field ? file_text("%s/format/%s", pmu->folder, field) : NULL;
    int word = config_word(key, length);
    if (!format && word < 0)
        return pmu_raw_code(term, &config[0]) || refuse_term(pmu, key, error);

    uint64_t value = 1;
    if (term[length] && !parse_number(term + length + 1, 0, UINT64_MAX, &value, error))
        return error_prefix(error, "%s", key);
    if (format)
        return pmu_format_apply(format, value, config, error) || error_prefix(error, "%s", key);
    config[word] = value;
    return true;
}

static bool has_value_for(const string_vec *terms, const char *key_and_equals, size_t length)
{
    vec_each (term, terms)
        if (strncasecmp(*term, key_and_equals, length) == 0)
            return true;
    return false;
}

static bool apply_alias(const struct pmu *pmu, const char *alias, const string_vec *given,
                        uint64_t config[CONFIG_WORDS], struct error *error)
{
    AUTO_FREE char *text = file_text("%s/events/%s", pmu->folder, alias);
    if (!text)
        return error_errno(error, "cannot read %s/events/%s", pmu->folder, alias);
    AUTO(string_vec_free) string_vec terms = {0};
    parse_list(text, &terms);
    vec_each (term, &terms) {
        const char *open = strstr(*term, "=?");
        int length = open ? (int)(open + 1 - *term) : 0;
        if (open && !has_value_for(given, *term, (size_t)length))
            return error_set(error, EINVAL, "%s needs a value, as in %s/%s,%.*s1/", alias,
                             pmu->name, alias, length, *term);
        if (!open && strncmp(*term, "period=", 7) != 0 && !apply_field(pmu, *term, config, error))
            return false;
    }
    return true;
}

bool pmu_encode(const struct pmu *pmu, const string_vec *terms, uint64_t config[CONFIG_WORDS],
                struct error *error)
{
    char *const *named = NULL;
    vec_each (term, terms) {
        bool by_key = strncasecmp(*term, "event=", 6) == 0;
        AUTO_FREE char *alias = pmu_find_alias(pmu, *term + (by_key ? 6 : 0));
        if (!alias)
            continue;
        if (named)
            return error_set(error, EINVAL, "%s and %s are two events; give each its own slashes",
                             *named, alias);
        named = term;
        if (!apply_alias(pmu, alias, terms, config, error))
            return false;
    }
    vec_each (term, terms)
        if (term != named && !apply_field(pmu, *term, config, error))
            return false;
    return true;
}
