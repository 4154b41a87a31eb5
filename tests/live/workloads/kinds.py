"""A function for each way to wait. Each waits for about half a second."""
import queue
import threading
import time

held = threading.Lock()
items = queue.Queue()
done = threading.Event()


def locks():
    held.acquire()


def takes():
    items.get()


def computes():
    while not done.is_set():
        for _ in range(20000):
            pass


def naps():
    time.sleep(0.5)


def joins():
    thread = threading.Thread(target=naps)
    thread.start()
    thread.join()


held.acquire()
for target in locks, takes:
    threading.Thread(target=target).start()
joins()
for _ in range(2):
    threading.Thread(target=computes).start()
time.sleep(0.5)
done.set()
held.release()
items.put(None)
