"""`python -m schatten` is the program, with this Python for its plugins."""

import os
import sys

from . import _core


def main() -> None:
    os.environ.setdefault("SCHATTEN_PYTHON", sys.executable)
    os.execv(_core.program_file(), ["schatten", *sys.argv[1:]])


if __name__ == "__main__":
    main()
