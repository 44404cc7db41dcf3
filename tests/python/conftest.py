"""Puts the built package on the path."""

import sys

from support.program import PACKAGE_PATH

sys.path.insert(0, str(PACKAGE_PATH))
