#!/bin/sh
# Copies the small files of a sweep's finished runs, from which `rtlens report` rebuilds its tables
# and figures. They contain no dataset text except keywords, and no local paths.
# usage: keep-results.sh SWEEP DESTINATION
set -eu
sweep=${1:?usage: keep-results.sh SWEEP DESTINATION}
destination=${2:?usage: keep-results.sh SWEEP DESTINATION}

mkdir -p "$destination"
[ ! -f "$sweep/statistics.json" ] || cp "$sweep/statistics.json" "$destination"
# Oldest first: if several runs differ only in their config hash, the newest is kept.
ls -tr "$sweep"/*/results.json | while IFS= read -r results; do
    run=$(dirname "$results")
    name=$(basename "$run")
    output_directory=$destination/${name%_*}
    mkdir -p "$output_directory"
    cp "$run/results.json" "$run/ranks.jsonl" "$run/cost.json" "$output_directory"
    sed -E 's|^(  "data": ").*/|\1data/|' "$run/run.json" > "$output_directory/run.json"
    sed -E -e '/^(out|stage_cache):/d' -e 's|^(data: "?).*/|\1data/|' "$run/config.yaml" \
        > "$output_directory/config.yaml"
    # Every epoch, and every twentieth step. An anonymized run only duplicates these metrics.
    grep -q '"anonymised": true' "$results" ||
        grep -E '"epoch":|"step":[0-9]*[02468]0,' "$run/metrics.jsonl" \
            > "$output_directory/metrics.jsonl" ||
        rm "$output_directory/metrics.jsonl"
done
