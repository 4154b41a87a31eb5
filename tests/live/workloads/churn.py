"""Makes and frees code without end, so that each function takes the addresses of an earlier one.
Function K differs from the others in just one of its class, its file and its line, as the argument
says. It is called only by `caller_K`, in a thread of its own."""
import gc
import random
import sys
import threading
import time

turns = [threading.Semaphore(k == 0) for k in range(3)]


def make(k):
    kind, file, line = (k if sys.argv[1] == aspect else 0 for aspect in ("class", "file", "line"))
    source = f"class Made{kind}:\n def run():" + "\n" * (1 + line) + "  for i in range(50000): pass"
    scope = {}
    exec(compile(source, f"made{file}.py", "exec"), scope)
    return scope.pop(f"Made{kind}").run


def take_turns(k, caller):
    while True:
        turns[k].acquire()
        caller(make(k))
        gc.collect()
        random.choice(turns).release()


def caller_0(function): function()
def caller_1(function): function()
def caller_2(function): function()


gc.freeze()
for k, caller in enumerate((caller_0, caller_1, caller_2)):
    threading.Thread(target=take_turns, args=(k, caller), daemon=True).start()
while time.process_time() < 0.3:
    time.sleep(0.02)
