// Containers, algorithms, virtual calls, exceptions and a thread, for half a second of CPU time.
#include <algorithm>
#include <ctime>
#include <functional>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

static size_t round_of_work(int seed)
{
    std::map<std::string, std::vector<double>> groups;
    for (int i = 0; i < 500; i++) {
        std::ostringstream key;
        key << (i * 7919 + seed) % 101 / 3.0;
        groups[key.str()].push_back(i * 31 % 17);
    }
    size_t total = 0;
    for (auto &group : groups) {
        std::stable_sort(group.second.begin(), group.second.end(), std::greater<>());
        try {
            total += static_cast<size_t>(group.second.at(5));
        } catch (const std::out_of_range &) {
            total++;
        }
    }
    return total;
}

int main()
{
    std::function<void()> work = [] {
        for (int seed = 0; std::clock() < CLOCKS_PER_SEC / 2 && round_of_work(seed); seed++) {
        }
    };
    std::thread thread(work);
    work();
    thread.join();
}
