/* What the CPU recorded besides where it was: branches, and the data that samples touched. */
#include "report/model/state.h"

/* What tells a part's accesses apart. It is compared as bytes. */
struct access_key {
    uint64_t address, region;
    uint32_t sum, level;
};

void hardware_add_branch(struct loader *loader, struct profile_branch branch)
{
    struct hardware *hardware = &loader->hardware;
    const uint32_t key[] = {branch.from, branch.to, branch.next, branch.context};
    uint32_t id = intern(&hardware->branch_keys, key, sizeof key);
    if (id == loader->profile.branches.len) {
        vec_push(&loader->profile.branches, branch);
        return;
    }
    struct profile_branch *sum = &loader->profile.branches.at[id];
    sum->count = sum_of(sum->count, branch.count);
    sum->mispredicted = sum_of(sum->mispredicted, branch.mispredicted);
    sum->predicted = sum_of(sum->predicted, branch.predicted);
}

void hardware_add_region(struct loader *loader, const struct record_region *region)
{
    struct hardware *hardware = &loader->hardware;
    const struct part *part = &loader->part;
    uint32_t image = region->image < part->images.len ? part->images.at[region->image].id : NO_ID;
    map_set(&hardware->regions, region->id, (uint32_t)hardware->region_list.len);
    vec_push(&hardware->region_list,
             (struct record_region){region->id, image, loader_keep(loader, region->name)});
}

static void add_access(struct profile_access *to, const struct profile_access *more)
{
    struct profile_access before = *to;
    *to = *more;
    amount_add(&to->amount, before.amount);
    to->latency = sum_of(to->latency, before.latency);
    to->timed += before.timed;
}

void hardware_add_access(struct loader *loader, uint32_t sum, const struct record_sample *sample,
                         struct amount amount)
{
    struct hardware *hardware = &loader->hardware;
    /* Only an address in a binary has a name of its own. */
    uint32_t known = map_get(&hardware->regions, sample->region);
    bool nameless = known != NO_ID && hardware->region_list.at[known].image == NO_ID;
    struct access_key key = {nameless ? 0 : sample->address, sample->region, sum, sample->level};
    uint32_t id = intern(&hardware->part_keys, &key, sizeof key);
    vec_extend(&hardware->of_part, (size_t)id + 1);
    add_access(&hardware->of_part.at[id],
               &(struct profile_access){sum, NO_ID, "", sample->level, amount, sample->latency,
                                        sample->latency > 0});
}

void hardware_end_part(struct loader *loader)
{
    struct hardware *hardware = &loader->hardware;
    for (uint32_t i = 0; i < hardware->of_part.len; i++) {
        const struct access_key *key = (const void *)interned(&hardware->part_keys, i);
        struct profile_access access = hardware->of_part.at[i];
        uint32_t known = map_get(&hardware->regions, key->region);
        struct record_region region =
            known == NO_ID ? (struct record_region){0, NO_ID, loader_keep(loader, "[unknown]")}
                           : hardware->region_list.at[known];
        access.image = region.image;
        access.name = region.image == NO_ID
                          ? region.name
                          : symbols_variable(loader->profile.symbols, region.image, key->address);
        const uint64_t named[] = {map_pair(access.cell, access.image), (uintptr_t)access.name,
                                  access.level};
        uint32_t id = intern(&hardware->access_keys, named, sizeof named);
        vec_extend(&loader->profile.accesses, (size_t)id + 1);
        add_access(&loader->profile.accesses.at[id], &access);
    }
    interner_free(&hardware->part_keys);
    map_free(&hardware->regions);
    vec_free(&hardware->of_part);
    vec_free(&hardware->region_list);
}

void hardware_free(struct hardware *hardware)
{
    interner_free(&hardware->branch_keys);
    interner_free(&hardware->access_keys);
    interner_free(&hardware->part_keys);
    map_free(&hardware->regions);
    vec_free(&hardware->of_part);
    vec_free(&hardware->region_list);
}
