#!/bin/sh
# Runs libFuzzer for $FUZZ_SECONDS on each target of crates/fuzz that is named after $1, or on all.
# The build, the corpus, the logs and each failing input stay in the folder $1. It needs a C++ compiler.
set -eu
work=$1
shift
host=$(rustc --print host-tuple)
fuzzer=$work/$host/debug/examples/fuzz

flags="--cfg fuzzing -Cpasses=sancov-module"
for part in level=4 inline-8bit-counters pc-table trace-compares; do
    flags="$flags -Cllvm-args=-sanitizer-coverage-$part"
done
# With a target named, the flags spare build scripts and macros. The dev profile checks for overflow.
RUSTFLAGS=$flags cargo build --locked --package tiltyard-fuzz --example fuzz --target "$host" --target-dir "$work" \
    --config profile.dev.opt-level=1

FUZZ_SEEDS_TO=$work/corpus "$fuzzer"
cd "$work/corpus"
[ $# -gt 0 ] || set -- *
# Several targets write files for each input.
TMPDIR=$(mktemp -d -p /dev/shm)
export TMPDIR
trap 'rm -rf "$TMPDIR"' EXIT
failed=0
for target; do
    if FUZZ_TARGET=$target "$fuzzer" "$target" -max_total_time="${FUZZ_SECONDS:-60}" -max_len=16384 -timeout=30 \
        -rss_limit_mb=2048 -artifact_prefix="../$target-" > "../$target.log" 2>&1; then
        echo "$target: $(tail -n 1 "../$target.log")"
    else
        echo "$target: FAILED, see $work/$target.log"
        failed=1
    fi
done
exit $failed
