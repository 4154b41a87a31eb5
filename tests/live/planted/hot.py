"""A list is searched for each item, where a set would do."""
import os


def find_repeats(items, seen, add):
    repeats = 0
    for item in items:
        repeats += item in seen
        add(item)
    return repeats


seen = set() if "MENDED" in os.environ else []
find_repeats(range(14000), seen, seen.add if "MENDED" in os.environ else seen.append)
