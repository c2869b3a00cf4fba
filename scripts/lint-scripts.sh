#!/bin/sh
# Lints all that is not Rust, and checks the dependencies' licences. Types are checked in what ships, and not in tests.
set -eu

can_run() {
    command -v "$1" > /dev/null && return
    echo "SKIPPED $1: it is not installed" >&2
    # CI runs as root, where nothing may be skipped.
    [ -z "${CI:-}" ] || [ "$(id -u)" != 0 ] || exit 1
    return 1
}

if can_run shellcheck; then
    find .ci/run crates examples kubernetes roles scripts tasks toolbox \( -name '*.sh' -o -path .ci/run \) -exec shellcheck -x {} +
fi
if can_run ruff; then
    ruff check --no-cache
    ruff format --no-cache --check
fi
shipped() { find crates examples scripts tasks -name "$1" -not -path '*/tests/*'; }
if can_run mypy; then
    shipped '*.py' | xargs -n 1 mypy --strict --cache-dir /dev/null --no-error-summary
fi
if can_run eslint; then
    NODE_PATH="$(dirname "$(command -v eslint)")/../lib/node_modules" eslint --config scripts/eslint.config.cjs crates scripts
fi
if can_run tsc; then
    shipped '*.js' | xargs tsc --noEmit --allowJs --checkJs --strict --target es2022 --moduleDetection force
fi
if can_run cargo-deny; then
    cargo-deny --locked check --hide-inclusion-graph licenses sources
fi
