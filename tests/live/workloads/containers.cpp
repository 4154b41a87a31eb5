// Library templates, lambdas and exceptions: when optimised, nearly all of it is deeply inlined.
#include "burn.h"

#include <algorithm>
#include <cstdio>
#include <map>
#include <numeric>
#include <random>
#include <sstream>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

namespace
{

struct Entry {
    std::string word;
    double score;
};

std::vector<Entry> make_entries(std::mt19937 &random)
{
    std::vector<Entry> entries;
    std::normal_distribution<double> scores;
    for (int i = 0; i < 2000; i++) {
        std::ostringstream word;
        word << "word-" << random() % 700;
        entries.push_back({word.str(), scores(random)});
    }
    return entries;
}

} // namespace

namespace ranking
{

template <typename Table> DISTINCT double tally(const std::vector<Entry> &entries)
{
    Table table;
    for (const Entry &entry : entries)
        table[entry.word].push_back(entry.score);
    return std::accumulate(table.begin(), table.end(), 0.0, [](double sum, const auto &row) {
        return sum + *std::max_element(row.second.begin(), row.second.end());
    });
}

DISTINCT double median(std::vector<Entry> entries)
{
    struct Order {
        __attribute__((noinline)) bool operator()(const Entry &a, const Entry &b) const
        {
            return a.word < b.word;
        }
    };
    std::stable_sort(entries.begin(), entries.end(), Order());
    std::sort(entries.begin(), entries.end(),
              [](const Entry &a, const Entry &b) { return a.score < b.score; });
    try {
        return entries.at(entries.size()).score;
    } catch (const std::out_of_range &) {
        return entries[entries.size() / 2].score;
    }
}

} // namespace ranking

int main()
{
    std::mt19937 random;
    double sum = 0;
    while (cpu_seconds() < 0.4) {
        std::vector<Entry> entries = make_entries(random);
        sum += ranking::tally<std::map<std::string, std::vector<double>>>(entries);
        sum += ranking::tally<std::unordered_map<std::string, std::vector<double>>>(entries);
        sum += ranking::median(entries);
    }
    std::printf("%f\n", sum);
}
