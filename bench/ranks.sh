#!/bin/sh
# Times each training stage on one CPU core, and on two as two ranks and as two threads, with the
# paper's config and random weights of MiniLM's shapes. Prints a Markdown table of seconds.
# usage: [RTLENS=PROGRAM] [MPIEXEC=PROGRAM] ranks.sh [KEY=VALUE...]
# The arguments are passed to `rtlens train`. Without data=DIR it trains on the example.
set -eu
root=$(dirname "$0")/..
rtlens=${RTLENS:-$root/build/rtlens}
mpiexec=${MPIEXEC:-$(sed -n 's/^MPIEXEC_EXECUTABLE:FILEPATH=//p' "$root/build/CMakeCache.txt")}
work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT

# Shows a command's output only if it fails.
run_quietly() {
    "$@" >"$work_directory/log" 2>&1 || {
        cat "$work_directory/log" >&2
        exit 1
    }
}

# measure_training RANKS THREADS [KEY=VALUE...]
measure_training() {
    rank_count=$1
    thread_count=$2
    shift 2
    out=$work_directory/run-$rank_count-$thread_count
    run_quietly env OMP_NUM_THREADS="$thread_count" "$mpiexec" -n "$rank_count" --bind-to none \
        "$rtlens" train "$root/configs/paper/rtlocating.yaml" data="$work_directory/data" \
        device=cpu text.model=random local.patience=0 glide.patience=0 router.patience=0 \
        'splits=[]' "$@" out="$out"
    printf '| %s | %s |' "$rank_count" "$thread_count"
    for stage in text local glide router; do
        seconds=$(sed -n "s/^{\"stage\":\"$stage\".*\"seconds\":\([^,}]*\).*/\1/p" "$out/metrics.jsonl" |
            tail -n 1)
        LC_ALL=C printf ' %.2f |' "${seconds:-nan}"
    done
    echo
}

run_quietly "$root/examples/make-repository.sh" "$work_directory/soc"
run_quietly "$rtlens" mine "$work_directory/soc" --out "$work_directory/data"
echo '| Ranks | Threads each | Text | Local | GLIDE | Router |'
echo '|---|---|---|---|---|---|'
measure_training 1 1 "$@"
measure_training 2 1 "$@"
measure_training 1 2 "$@"
