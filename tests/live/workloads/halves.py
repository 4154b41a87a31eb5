"""Spends 1 s of CPU time in the main thread and half as much in another, and then sleeps for 1 s.
It imports little, as it is for emulated machines."""
import threading
import time


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for i in range(5000): i * i  # the hot line


class Parser:
    def parse(self):
        spin(1)


def worker():
    spin(0.5)


def nap():
    time.sleep(1)


thread = threading.Thread(target=worker)
thread.start()
thread.join()
Parser().parse()
nap()
