"""The cycle collector goes through a growing heap again and again, and finds nothing."""
import gc
import os


def build_index():
    index = []
    for _ in range(900000):
        index.append([[]])
    return index


if "MENDED" in os.environ:
    gc.disable()
kept = build_index()
os._exit(0)
