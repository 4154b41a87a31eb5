"""objects.py ROUNDS DEPTH: does little but make trees of small objects, and drop them."""
import sys


def tree(depth):
    return {"name": f"node {depth}", "below": [tree(depth - 1), tree(depth - 1)] if depth else []}


for _ in range(int(sys.argv[1])):
    tree(int(sys.argv[2]))
