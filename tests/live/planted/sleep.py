"""A loop polls too seldom."""
import os
import time


def wait_for_job():
    time.sleep(0.001 if "MENDED" in os.environ else 0.1)


for _ in range(7):
    wait_for_job()
