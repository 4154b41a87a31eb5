"""Makes calls of under a microsecond, of every kind. Each function's name is its caller's and one
more letter, so a stack that was not read in one instant shows."""
import sys
import time


def maa(x): return x + 1
def mab(x, y=2, z=3): return x * y + z
def ma(x): return maa(x) + mab(x)
def mba(x): return -x
def mb(x): return sorted((x, 1, 2), key=mba)
def mcaa(x): return x
def mca(x): yield mcaa(x); yield x
def mc(x): return sum(mca(x))
def mdaa(x): a = b = c = d = x; return a + b + c + d
def mda(x): yield mdaa(x)
def md(x):
    for _ in mda(x): pass


def m(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for x in range(1000):
            ma(x), mb(x), mc(x), md(x)


m(float(sys.argv[1]))
