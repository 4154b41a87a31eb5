"""Spends known shares of CPU time in known places. The first argument picks the scene."""
import ctypes
import multiprocessing
import sys
import threading
import time


def spin(seconds):
    """It counts its time as in chains.py."""
    now, turn = time.monotonic(), 50e-6
    while seconds > 0:
        for i in range(300): i * i  # the hot line
        before, now = now, time.monotonic()
        turn = now - before if now - before < 1.5 * turn else 1.5 * turn
        seconds -= turn


class Parser:
    @staticmethod
    def parse(seconds):
        spin(seconds)  # called by parse


def numbers(seconds):
    for _ in range(4):
        spin(seconds / 4)
        yield 1


def größe(seconds):
    def compare(a, b):
        spin(seconds)
        return 0

    kind = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, kind(compare))


def worker(seconds=0.2):
    spin(seconds)


def mixed():
    thread = threading.Thread(target=worker)
    thread.start()
    thread.join()
    Parser.parse(0.4)
    sum(numbers(0.2))
    größe(0.2)


def longer():
    """Long enough for the tracer's own rate, at which a sample stands for 9 ms."""
    thread = threading.Thread(target=worker, args=(0.5,))
    thread.start()
    thread.join()
    Parser.parse(0.8)


def processes():
    for method in "fork", "spawn":
        child = multiprocessing.get_context(method).Process(target=worker, name=method)
        child.start()
        child.join()


def short_lived():
    """Each function is freed before the next is made, mostly at the same address."""
    for number in range(20):
        scope = {"spin": spin}
        exec(f"def made_{number}(): spin(0.01)\nmade_{number}()", scope)
        scope.clear()


def deep(depth=1500):
    sys.setrecursionlimit(2000)
    deep(depth - 1) if depth else spin(0.2)


def nap():
    time.sleep(1)


def waits():
    spin(0.1)
    nap()


def announced_nap():
    print("ready", flush=True)
    time.sleep(3)


def query():
    time.sleep(0.002)


def short_waits():
    for _ in range(300):
        query()


def crowded():
    for _ in range(1000):
        threading.Thread(target=threading.Event().wait, daemon=True).start()
    spin(0.4)


def forever():
    threading.Thread(target=threading.Event().wait, daemon=True).start()
    print("ready", flush=True)
    Parser.parse(60)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
