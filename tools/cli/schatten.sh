#!/bin/sh
# A wheel's program is a library that its Python loads. The package sets SCHATTEN_PYTHON for the runs that it starts.
# No module may come from the working directory, which "-m" would put first on the path.
export OPENBLAS_NUM_THREADS=1
exec "${SCHATTEN_PYTHON:-python3}" -c 'import sys
sys.path[:] = filter(None, sys.path)
from schatten.__main__ import main
main()' "$@"
