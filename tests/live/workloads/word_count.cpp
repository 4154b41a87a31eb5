/* word_count: lives in std::map, std::sort and malloc. Its own code is count_words, and a lambda
 * that is inlined into std::sort. */
#include <algorithm>
#include <ctime>
#include <map>
#include <string>
#include <vector>

__attribute__((noinline)) static size_t count_words()
{
    std::map<std::string, int> counts;
    for (unsigned i = 0; i < 20000; i++)
        counts["a word that is too long to be kept in place " + std::to_string(i * 7919 % 5003)]++;
    return counts.size();
}

__attribute__((noinline)) static unsigned sort_numbers()
{
    std::vector<unsigned> numbers(5000);
    for (unsigned i = 0; i < numbers.size(); i++)
        numbers[i] = i * 2654435761U;
    std::sort(numbers.begin(), numbers.end(),
              [](unsigned a, unsigned b) { return a % 1009 < b % 1009; });
    return numbers[0];
}

int main()
{
    size_t sum = 0;
    while (clock() < CLOCKS_PER_SEC / 5)
        sum += count_words() + sort_numbers();
    return sum == 0;
}
