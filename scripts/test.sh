#!/bin/sh
# Set up, and run every check. Arguments go to pytest.
set -eu
cd "$(dirname "$0")/.."
sh scripts/setup.sh demo,docs,neural,notebooks,serve,sweeps,dev
python=.venv/bin/python

# The test against KenLM skips without it, and building it needs a C++ compiler.
"$python" -c 'import kenlm' 2>/dev/null || "$python" -m pip install --quiet kenlm >/dev/null 2>&1 ||
    echo "kenlm could not be installed; the tests that need it will be skipped" >&2

# The tests on real text skip without these corpora.
[ ! -d ../shared/data ] || export PIVOTMT_DATA="${PIVOTMT_DATA:-$PWD/../shared/data}"

"$python" -m ruff format --check .
"$python" -m ruff check .
"$python" -m mypy
"$python" -m sphinx --quiet --fail-on-warning --fresh-env --conf-dir docs . build/site # checks the manual's links
"$python" -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile "$@"

# A quick part of the CUDA tests, on the simulated device. docs/using/gpu.md says how to run them all.
PIVOTMT_SIMULATE=disturbed "$python" -m pytest --quiet -m cuda tests/simulated tests/tensors tests/neural tests/align/test_models.py
