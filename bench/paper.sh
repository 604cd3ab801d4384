#!/bin/sh
# Remeasures the timings of the paper's Tables 3 and 7 into results/paper. Run it on an idle
# machine, and then `rtlens report results --out docs/report`. Accuracy metrics are unchanged.
# usage: paper.sh DATA CLONE SWEEP [KEY=VALUE...]
# SWEEP is the directory of `rtlens sweep configs/paper/all.yaml`, whose stages are reused.
# The KEY=VALUE overrides must match that sweep's.
set -eu
root=$(dirname "$0")/..
rtlens=${RTLENS:-$root/build/rtlens}
results_directory=$root/results/paper
data=$1
clone=$2
stage_cache=$3/stages
shift 3
work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT
if [ ! -d "$stage_cache" ]; then
    echo "$stage_cache is missing: run the sweep first" >&2
    exit 2
fi

run_sweep() {
    "$rtlens" sweep "$root/configs/paper/all.yaml" data="$data" out="$work_directory" \
        stage_cache="$stage_cache" "$@"
}

# The cost tables exclude the ablations.
run_sweep "$@" --status |
    awk '/ seed=36 anonymise=false$/ && !/without-|static/ { print $1, $(NF - 2) }' \
    > "$work_directory/rows"
while read -r task row; do
    run=${row}_seed=36_anonymise=false
    if [ -d "$results_directory/$run" ]; then
        run_sweep "$@" --task "$task" > /dev/null
        cp "$work_directory/$run"_*/cost.json "$results_directory/$run"
        echo "$row: $(tr -d ' \n' < "$results_directory/$run/cost.json")"
    fi
done < "$work_directory/rows"
"$rtlens" statistics "$data" --repo "$clone" --out "$results_directory"
