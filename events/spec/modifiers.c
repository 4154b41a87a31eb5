#include "events/spec/modifiers.h"

#include "libsample/base/parse.h"

#include <errno.h>
#include <strings.h>

enum setting {
    SET_USER,
    SET_KERNEL,
    SET_HYPERVISOR,
    SET_PERIOD,
    SET_FREQUENCY,
    SET_PRECISE,
    SET_EXCLUSIVE,
    SET_PINNED,
    SET_GUEST,
    SET_HOST,
    SET_NONE,
};

static const struct {
    const char *key;
    uint64_t least, most;
} settings[] = {
    [SET_USER] = {"u", 0, 1},
    [SET_KERNEL] = {"k", 0, 1},
    [SET_HYPERVISOR] = {"h", 0, 1},
    [SET_PERIOD] = {"period", 1, PERIOD_MAX},
    [SET_FREQUENCY] = {"freq", 1, INT32_MAX},
    [SET_PRECISE] = {"precise", 0, PRECISE_MAX},
    [SET_EXCLUSIVE] = {"excl", 0, 1},
    [SET_PINNED] = {"pinned", 0, 1},
    [SET_GUEST] = {"mg", 0, 1},
    [SET_HOST] = {"mh", 0, 1},
};

static bool is_letters(const char *word)
{
    return *word && !word[strspn(word, "uUkKhHpPgGiIdDeEwW")];
}

static enum setting find_setting(const char *word)
{
    size_t length = strcspn(word, "=");
    enum setting i = 0;
    while (i < SET_NONE &&
           (strlen(settings[i].key) != length || strncasecmp(word, settings[i].key, length) != 0))
        i++;
    return i;
}

bool modifiers_know(const char *word)
{
    return is_letters(word) || find_setting(word) != SET_NONE;
}

static void set(struct event_modifiers *to, enum setting setting, uint64_t value)
{
    switch (setting) {
    case SET_USER:
    case SET_KERNEL:
    case SET_HYPERVISOR:
        *(value ? &to->modes_on : &to->modes_off) |= 1U << setting;
        break;
    case SET_PERIOD:
        to->period = value;
        break;
    case SET_FREQUENCY:
        to->frequency = value;
        break;
    case SET_PRECISE:
        to->precise = value;
        break;
    case SET_EXCLUSIVE:
        to->exclusive = value;
        break;
    case SET_PINNED:
        to->pinned = value;
        break;
    case SET_GUEST:
        to->guest = value;
        break;
    default:
        to->host = value;
    }
}

/* Case matters only where perf has two meanings: h and H, and p and a P that is the only one. */
static void apply_letters(struct event_modifiers *to, const char *letters)
{
    to->modes_on |= (strpbrk(letters, "uU") ? MODE_USER : 0) |
                    (strpbrk(letters, "kK") ? MODE_KERNEL : 0) |
                    (strchr(letters, 'h') ? MODE_HYPERVISOR : 0);
    to->host |= strchr(letters, 'H') != NULL;
    to->guest |= strpbrk(letters, "gG") != NULL;
    to->not_idle |= strpbrk(letters, "iI") != NULL;
    to->pinned |= strpbrk(letters, "dD") != NULL;
    to->exclusive |= strpbrk(letters, "eE") != NULL;
    to->weak |= strpbrk(letters, "wW") != NULL;

    unsigned levels = 0;
    for (const char *at = letters; (at = strpbrk(at, "pP")); at++)
        levels++;
    if (levels == 1 && strchr(letters, 'P'))
        to->most_precise = true;
    else
        to->precise += levels;
}

static bool apply_setting(struct event_modifiers *to, const char *word, struct error *error)
{
    enum setting setting = find_setting(word);
    if (strchr(word, 'S') && strspn(word, "SukpP") == strlen(word))
        return error_set(error, EINVAL,
                         "oprec does not read a group at its leader's samples; without S, each "
                         "member is sampled");
    if (setting == SET_NONE)
        return error_set(error, EINVAL,
                         "'%s' is not a count or a modifier; write a count in digits, or use u, k, "
                         "p, period=N or freq=N",
                         word);
    const char *equals = strchr(word, '=');
    uint64_t value = 1;
    if (!equals && settings[setting].least)
        return error_set(error, EINVAL, "'%s' needs a value, as in %s=1000", word, word);
    if (equals &&
        !parse_number(equals + 1, settings[setting].least, settings[setting].most, &value, error))
        return error_prefix(error, "%s", settings[setting].key);
    set(to, setting, value);
    return true;
}

bool modifiers_apply(struct event_modifiers *modifiers, const char *word, struct error *error)
{
    if (is_letters(word))
        apply_letters(modifiers, word);
    else if (!apply_setting(modifiers, word, error))
        return false;
    if (modifiers->precise > PRECISE_MAX)
        return error_set(error, EINVAL, "the highest precision is ppp");
    if (modifiers->period && modifiers->frequency)
        return error_set(error, EINVAL, "it has both a count and a frequency; keep one");
    return true;
}

unsigned modifiers_modes(const struct event_modifiers *modifiers)
{
    if (modifiers->modes_on)
        return modifiers->modes_on & ~modifiers->modes_off;
    return modifiers->modes_off ? (MODE_USER | MODE_KERNEL) & ~modifiers->modes_off : MODE_ALL;
}
