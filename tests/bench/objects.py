"""objects.py ROUNDS: does little but make small objects and drop them."""
import sys


def tree(depth):
    return {"name": f"node {depth}", "below": [tree(depth - 1), tree(depth - 1)] if depth else []}


for _ in range(int(sys.argv[1])):
    tree(13)
