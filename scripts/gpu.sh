#!/bin/sh
# On a GPU: the benchmark on generated text, and then the CUDA tests, in 8 minutes at most and with no network.
# Usage: gpu.sh [FOLDER [PYTEST ARGUMENTS]]. The figures go to FOLDER/gpu.md (default: runs/gpu).
# PYTHON picks the interpreter. With PIVOTMT_SIMULATE, a tiny benchmark and the tests run on the simulated device.
set -u
out=$(realpath -m "${1:-runs/gpu}")
[ $# -eq 0 ] || shift
cd "$(dirname "$0")/.."
python=${PYTHON:-$([ -x .venv/bin/python ] && echo .venv/bin/python || echo python3)}
cores=$("$python" -c 'import os; print(min(len(os.sched_getaffinity(0)), 16))') || exit
device="cuda" size=full
[ -z "${PIVOTMT_SIMULATE:-}" ] || device="simulated --quick" size=quick
export PYTHONPATH="$PWD${PYTHONPATH:+:$PYTHONPATH}"

# An interrupt lets either part report what it has done so far.
within() {
    seconds=$1 && shift
    timeout --signal INT --kill-after 10 "$seconds" "$python" "$@" &
    trap 'kill $!; exit 130' INT TERM # timeout has a process group of its own, which Ctrl-C does not reach
    wait $!
}

mkdir -p "$out" && rm -f "$out/gpu.md" "$out/$size/results.md" "$out/$size/results.json" || exit
began=$(date +%s)
within 200 scripts/benchmark.py --only generated --work "$out" --threads "$cores" --device $device
benchmark=$?
[ -f "$out/$size/results.md" ] || exit 1 # it has said why, such as that there is no GPU

within $((460 - $(date +%s) + began)) -m pytest -m cuda --quiet --numprocesses $((cores > 2 ? cores / 2 : 0)) --dist loadfile \
    "$@" >"$out/tests.log" 2>&1
tests=$?

{
    cat "$out/$size/results.md"
    echo "- The benchmark's exit status: $benchmark. The CUDA tests': $tests. (124 means that time ran out.)"
    echo "- CUDA tests: $(tail -n 1 "$out/tests.log")"
    grep -E '^(FAILED|ERROR) ' "$out/tests.log" | sed 's/^/  - /'
} | tee "$out/gpu.md"
[ $benchmark -eq 0 ] && [ $tests -eq 0 ]
