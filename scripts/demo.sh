#!/bin/sh
# Set up, and run the demo. Arguments go to `pivotmt demo`.
set -eu
root=$(dirname "$0")/..
sh "$root/scripts/setup.sh" demo
exec "$root/.venv/bin/python" -m pivotmt demo "$@"
