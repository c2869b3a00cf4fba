#!/bin/sh
# Builds the wheel, with the notices of all that is linked into it. The arguments go to maturin.
set -eu
cd "$(dirname "$0")/.."
trap 'rm -f LICENSE-DEPENDENCIES' EXIT
python3 scripts/notices.py > LICENSE-DEPENDENCIES
maturin build "$@"
