"""unparse.py ROUNDS: turns a module's syntax tree back into text, by many short and deep calls."""
import argparse
import ast
import inspect
import sys

tree = ast.parse(inspect.getsource(argparse))
for _ in range(int(sys.argv[1])):
    ast.unparse(tree)
