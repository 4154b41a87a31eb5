// Does little but allocate: each entry is a node, a string and a vector.
#include <string>
#include <unordered_map>
#include <vector>

int main()
{
    size_t entries = 0;
    for (int round = 0; round < 500; round++) {
        std::unordered_map<std::string, std::vector<int>> table;
        for (int i = 0; i < 10000; i++)
            table["the key of entry " + std::to_string(i)].resize(1 + i % 32);
        entries += table.size();
    }
    return !entries;
}
