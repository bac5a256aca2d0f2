"""The wheel's `calve` command. It stands outside the package, whose import would load every library a second time."""

import os
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "calve/_native/bin/calve")
    os.execv(program, [program, *sys.argv[1:]])
