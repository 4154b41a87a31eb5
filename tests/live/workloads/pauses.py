"""pauses.py THREADS: spins 30 calls deep beside idle threads, and prints the % of time in pauses."""
import sys
import threading
import time


def spin():
    began = last = time.perf_counter_ns()
    lost = 0
    while last < began + 1_500_000_000:
        now = time.perf_counter_ns()
        lost += now - last if now - last > 1500 else 0
        last = now
    return 100 * lost / (last - began)


for _ in range(int(sys.argv[1])):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
scope = {"call_0": spin}
for depth in range(1, 30):
    exec(f"def call_{depth}(): return call_{depth - 1}()", scope)
print(scope["call_29"]())
