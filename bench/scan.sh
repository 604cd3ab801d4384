#!/bin/sh
# Times `rtlens scan` against `rtlens graph`, which only parses and links the same files. Prints a
# Markdown table of the least CPU time (user and system) of $RUNS runs, 5 by default.
# It needs GNU time.
# usage: [RTLENS=PROGRAM] scan.sh PATH...     Each PATH is one design, such as an IP or a whole chip.
set -eu
rtlens=${RTLENS:-$(dirname "$0")/../build/rtlens}
samples_file=$(mktemp)
trap 'rm -f "$samples_file"' EXIT

# measure_fastest COMMAND PATH: prints the seconds and peak memory of the fastest run.
measure_fastest() {
    : >"$samples_file"
    for _ in $(seq "${RUNS:-5}"); do
        env time -a -o "$samples_file" -f '%U %S %M' "$rtlens" "$1" "$2" >/dev/null 2>&1
    done
    awk '{ print $1 + $2, $3 }' "$samples_file" | sort -n |
        awk 'NR == 1 { printf "%.2f s, %d MiB", $1, $2 / 1024 }'
}

echo '| Design | scan | graph |'
echo '|---|---|---|'
for path in "$@"; do
    scan=$(measure_fastest scan "$path")
    graph=$(measure_fastest graph "$path")
    echo "| $path | $scan | $graph |"
done
