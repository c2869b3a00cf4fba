#!/bin/sh
# Lints all that is not Rust. Python is used in tests only, so it has no type check.
set -eu

can_run() {
    command -v "$1" > /dev/null && return
    echo "SKIPPED $1: it is not installed" >&2
    # CI runs as root, where nothing may be skipped.
    [ -z "${CI:-}" ] || [ "$(id -u)" != 0 ] || exit 1
    return 1
}

if can_run shellcheck; then
    find .ci/run crates scripts toolbox tasks \( -name '*.sh' -o -path .ci/run \) -exec shellcheck {} +
fi
if can_run ruff; then
    ruff check --no-cache
    ruff format --no-cache --check
fi
