"""A command imports much that it does not use. It keeps no compiled modules, as in a fresh image."""
import os
import sys


def load_everything():
    import argparse, asyncio, csv, decimal, doctest, email.mime.text, http.server, json
    import logging.handlers, pydoc, statistics, tarfile, unittest.mock, xml.dom.minidom, zipfile


sys.pycache_prefix = "/nonexistent"
sys.dont_write_bytecode = True
if "MENDED" not in os.environ:
    load_everything()
