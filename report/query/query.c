#include "report/query/query.h"

#include "report/model/named.h"

bool query_picks_code(const struct query *query)
{
    for (int kind = SPEC_IMAGE; kind <= SPEC_LIB_IMAGE_EXCLUDE; kind++)
        if (query->operands->specs[kind].len)
            return true;
    return query->focus || query->ignore || query->include_symbols.len ||
           query->exclude_symbols.len || query->exclude_dependent ||
           query->operands->specs[SPEC_CPU].len;
}

void query_prepare_load(const struct query *query, struct load_options *load)
{
    const string_vec *specs = query->operands->specs;
    const struct {
        bool if_so;
        unsigned keep;
    } needs[] = {
        {query->by & BY_RUN, KEEP_RUN},
        {query->by & (BY_HOST | BY_CORE), KEEP_HOST},
        {query->by & (BY_CPU | BY_CORE), KEEP_CPU},
        {query->by & BY_PROCESS, KEEP_PROCESS},
        {query->by & BY_THREAD || specs[SPEC_COMM].len, KEEP_THREAD},
        {specs[SPEC_SPAN].len, KEEP_SPAN_SUMS},
        {load->keep & KEEP_SPANS && query_picks_code(query), KEEP_SPAN_SUMS},
        {query->latency, KEEP_RUNNING},
        {query->inlines, KEEP_INLINES},
        {query->mine || query->mode & MODE_ALL_FRAMES, KEEP_FOREIGN},
        {query->mode & (MODE_BY_WAITER | MODE_WAIT_LINES), KEEP_WAITERS},
        {query->include_symbols.len || query->exclude_symbols.len || query->exclude_dependent,
         KEEP_WAITERS},
    };
    for (size_t i = 0; i < COUNT_OF(needs); i++)
        load->keep |= needs[i].if_so ? needs[i].keep : 0;
    if (query->focus || query->ignore || query->hide || query->mine)
        load->keep &= ~(unsigned)KEEP_LEAVES;
    if (query->by)
        load->merged = ~0U;
    load->time = query->time;
}

uint8_t query_naming(const struct query *query, const struct profile *profile,
                     const struct profile_function *function)
{
    if (query->named)
        return query->named[function - profile->functions.at];
    return (items_name(&query->include_symbols, profile, function) ? NAMED_BY_INCLUDE : 0) |
           (items_name(&query->exclude_symbols, profile, function) ? NAMED_BY_EXCLUDE : 0);
}

bool query_lists(const struct query *query, const struct profile_function *function)
{
    return query_naming(query, query->profile, function) ==
           (query->include_symbols.len ? NAMED_BY_INCLUDE : 0);
}
