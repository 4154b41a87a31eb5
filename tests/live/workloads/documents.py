"""documents.py ROUNDS: parses, compares and compresses a module of the standard library."""
import argparse
import ast
import difflib
import inspect
import json
import sys
import zlib

for _ in range(int(sys.argv[1])):
    text = ast.dump(ast.parse(inspect.getsource(argparse)), indent=1)
    difflib.SequenceMatcher(None, text[:2000], text[2000:4000]).ratio()
    zlib.compress(json.dumps(text.split()).encode())
