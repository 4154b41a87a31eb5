"""holders.py SCENE: keeps known amounts of memory until it ends."""
import ctypes
import os
import sys
import threading

MB = 1 << 20
SMALL = 256 - sys.getsizeof(b"")  # such an object is one of Python's own blocks, of 256 bytes
kept = []


def small(megabytes):
    blocks = [None] * (megabytes * MB // 256)
    for i in range(len(blocks)):
        blocks[i] = bytes(SMALL)  # the small line
    return blocks


class Cache:
    def fill(self):
        kept.append(small(16))


def large():
    for _ in range(8):
        kept.append(bytes(MB))


def grown():
    text = bytearray()
    for _ in range(8):
        text += bytes(MB // 2)
    kept.append(text)


def dropped():
    small(16)
    for _ in range(20000):  # this resizes small blocks
        assert [i for i in range(20)] == [*range(20)]


def without_gil():
    malloc = ctypes.CDLL(None).malloc
    for _ in range(4):
        malloc(MB)


def in_thread():
    kept.append(small(8))
    without_gil()


def mixed():
    Cache().fill()
    large()
    grown()
    without_gil()
    thread = threading.Thread(target=in_thread)
    thread.start()
    thread.join()
    dropped()


def traced():
    import tracemalloc

    tracemalloc.start()
    mixed()
    assert tracemalloc.get_traced_memory()[0] > 36 * MB
    tracemalloc.stop()


def worker():
    kept.append(small(8))


def processes():
    import multiprocessing

    for way in "fork", "spawn":
        child = multiprocessing.get_context(way).Process(target=worker)
        child.start()
        child.join()


def killed():
    mixed()
    os.kill(os.getpid(), 9)


def churn():
    for _ in range(30):
        bytes(SMALL)


def leak():
    kept.append(bytes(SMALL))


def hidden():
    for _ in range(16 * MB // 256):
        churn()
        leak()


def allocate_for_ever():
    library = ctypes.CDLL(None)
    library.malloc.restype = ctypes.c_void_p
    while True:
        library.free(ctypes.c_void_p(library.malloc(MB)))


def daemons():
    for _ in range(3):
        threading.Thread(target=allocate_for_ever, daemon=True).start()
    large()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
