"""A log is written without a buffer, two bytes at a time."""
import os


def write_log(log):
    log.writelines([b".\n"] * 700000)


with open("output.log", "wb", buffering=65536 if "MENDED" in os.environ else 0) as file:
    write_log(file)
os.unlink("output.log")
