"""Four threads compute in Python, so they take turns. Processes would not."""
import os
import threading


def score():
    total = 0
    for number in range(4000000):
        total += number * number % 7


if "MENDED" in os.environ:
    for _ in range(4):
        if os.fork() == 0:
            score()
            os._exit(0)
    for _ in range(4):
        os.wait()
else:
    threads = [threading.Thread(target=score) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
