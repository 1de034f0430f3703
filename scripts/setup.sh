#!/bin/sh
# Make .venv and install pivotmt into it, with the extras named in $1. A second call finds nothing to do.
# PYTHON picks the interpreter.
set -eu
cd "$(dirname "$0")/.."
extras=${1:-demo}
python=${PYTHON:-python3}

if ! .venv/bin/python -m pip --version >/dev/null 2>&1; then
    "$python" -c 'import sys; sys.exit("pivotmt needs Python 3.11 or later; set PYTHON" if sys.version_info < (3, 11) else 0)'
    "$python" -m venv .venv
fi
stamp=".venv/installed-$extras"
wanted=$(pwd | cat - pyproject.toml constraints.txt | cksum)
if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
    .venv/bin/python -m pip install --disable-pip-version-check -c constraints.txt -e ".[$extras]" >&2
    echo "$wanted" >"$stamp"
fi
