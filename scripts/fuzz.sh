#!/bin/sh
# Builds fuzz targets, by default all, and runs libFuzzer on each. `make fuzz` runs it.
# usage: fuzz.sh CMAKE BUILD SECONDS [TARGET...]
set -eu
cmake=$1
build=$2
seconds=$3
shift 3

failed_targets=
for name in ${*:-$(find tests/fuzz -name 'fuzz_*.c' | sed 's/.*fuzz_\(.*\)\.c/\1/' | sort)}; do
    "$cmake" --build "$build" --target "test_fuzz_$name"
    corpus=$build/corpus/$name
    mkdir -p "$corpus"
    echo "Fuzzing $name for $seconds s"
    "$build/tests/test_fuzz_$name" -max_total_time="$seconds" -timeout=60 -close_fd_mask=2 \
        -verbosity=0 -print_final_stats=1 -print_funcs=0 -dict="$corpus.words" \
        -artifact_prefix="$corpus-" "$corpus" || failed_targets="$failed_targets $name"
done
if [ -n "$failed_targets" ]; then
    echo "Failed fuzz targets:$failed_targets. Their inputs are saved in $build/corpus." >&2
    exit 1
fi
