#!/bin/sh
# Checks and times the kernels, the models against their peers, and a whole training run,
# from the bundle that `make bundle` builds.
# usage: [OUT=DIR] [DEVICE=cuda|cpu] [REPEATS=N] [RANKS=N] [LIMIT=SECONDS] gpu.sh [KEY=VALUE...]
# The arguments are passed to `rtlens train`. A step that fails or times out does not stop the rest,
# but the exit status is then 1.
# shellcheck disable=SC2317,SC2329 # `run_step` calls the other functions
set -u
root=$(dirname "$0")/..
out=${OUT:-gpu-results}
device=${DEVICE:-cuda}
repeats=${REPEATS:-15}
deadline=$(($(date +%s) + ${LIMIT:-570}))
work=$(mktemp -d) || exit
trap 'rm -rf "$work"' EXIT
child_pid=
trap '[ -z "$child_pid" ] || kill "$child_pid"; exit 1' INT TERM
export TMPDIR="$work"

if [ ! -x "$root/bin/rtlens" ]; then # this is a checkout, not the unpacked bundle
    archive=$root/build/rtlens-gpu.tar.xz
    if ! tar -xf "$archive" -C "$work"; then
        echo "gpu.sh: cannot unpack $archive, which 'make bundle' builds" >&2
        exit 1
    fi
    root=$work/rtlens-gpu
fi
rtlens=$root/bin/rtlens
mkdir -p "$out" && : >"$out/summary.txt" && : >"$out/log.txt" || exit
status=0

# PyTorch's wheels include cuBLAS, cuDNN and NCCL. They precede the toolkit's, which the peers
# would otherwise load instead of their own.
add_nvidia_libraries() {
    wheels=$(python3 -c 'import nvidia; print(next(iter(nvidia.__path__)))' 2>/dev/null)
    toolkit=${CUDA_HOME:-/usr/local/cuda}
    PATH=$PATH:$toolkit/bin
    for directory in ${wheels:+"$wheels"/*/lib} "$toolkit/lib64" "$toolkit/lib" \
        "$toolkit/extras/CUPTI/lib64"; do
        if [ -d "$directory" ]; then
            export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$directory"
        fi
    done
}

# Runs a command. At `step_deadline`, kills it with its children and returns 124.
# They are in a separate process group, so the trap must forward SIGINT.
run_with_timeout() {
    remaining=$((step_deadline - $(date +%s)))
    [ "$remaining" -gt 0 ] || return 124
    timeout --kill-after 5 "$remaining" "$@" </dev/null &
    child_pid=$!
    wait "$child_pid"
    exit_status=$?
    child_pid=
    [ "$exit_status" -eq 0 ] || [ "$(date +%s)" -lt "$step_deadline" ] || exit_status=124
    return "$exit_status"
}

# run_step FILE COMMAND...: redirects stdout to FILE and stderr to log.txt. The timeout is the
# remaining time divided by `time_divisor`, so that a hang leaves time for the later steps.
time_divisor=2
run_step() {
    file=$1
    shift
    start=$(date +%s%3N)
    step_deadline=$((start / 1000 + (deadline - start / 1000) / time_divisor))
    "$@" >"$out/$file" 2>>"$out/log.txt"
    code=$?
    elapsed="$(($(date +%s%3N) - start)) ms"
    case $code in
    0) result="ok, $elapsed" ;;
    124) result="OUT OF TIME after $elapsed" ;;
    *) result="FAILED with status $code after $elapsed: $(tail -n 1 "$out/log.txt")" ;;
    esac
    printf '%-14s %s\n' "$file" "$result" | tee -a "$out/summary.txt"
    [ "$code" -eq 0 ] || status=1
    return "$code"
}

run_benchmarks() {
    run_with_timeout "$rtlens" bench all --device "$device" --repeats "$repeats" --precision "$1"
}

count_devices() {
    if [ "$device" != cuda ]; then
        echo 2
    elif [ -n "${CUDA_VISIBLE_DEVICES:-}" ]; then
        echo "$CUDA_VISIBLE_DEVICES" | tr , '\n' | grep -c .
    else
        nvidia-smi -L | grep -c '^GPU'
    fi
}

# run_on_ranks COUNT ARGUMENT...: runs rtlens on this host, even within a scheduler's job. NCCL lets
# ranks share a GPU only if their host IDs differ; they then connect over loopback.
run_on_ranks() {
    count=$1
    shift
    set -- "$rtlens" "$@"
    if [ "$count" -gt "$device_count" ]; then
        # shellcheck disable=SC2016 # each rank's shell expands these
        set -- sh -c 'NCCL_HOSTID=rank$PMI_RANK NCCL_SOCKET_IFNAME=lo exec "$@"' sh "$@"
    fi
    run_with_timeout "$root/lib/rtlens/mpiexec" -launcher fork -hosts localhost -n "$count" "$@"
}

# train_paper RUN LAUNCHER LAUNCHER_ARGUMENT [KEY=VALUE...]: the whole schedule, without early
# stopping.
train_paper() {
    run=$1 launcher=$2 launcher_argument=$3
    shift 3
    "$launcher" "$launcher_argument" train --format json "$root/configs/paper/rtlocating.yaml" \
        text.model=random local.patience=0 glide.patience=0 router.patience=0 \
        data="$root/data" out="$work/$run" device="$device" "$@"
}

# Prints each step's loss and gradient norm on 1 rank and on all ranks, and fails unless they match.
# The learning rate is tiny, since hundreds of normal steps would amplify rounding errors.
compare_losses() {
    for count in 1 "$ranks"; do
        run_on_ranks "$count" train "$root/configs/smoke.yaml" data="$root/data" device="$device" \
            text.lr=1e-7 local.lr=1e-7 glide.lr=1e-7 router.lr=1e-7 \
            text.epochs=1 local.epochs=1 glide.epochs=1 router.epochs=1 \
            out="$work/smoke-$count" precision=fp32 'splits=[]' >/dev/null || return
        sed -n 's/.*"loss":\([^,]*\),.*"gradient_norm":\([^,}]*\).*/\1\t\2/p' \
            "$work/smoke-$count/metrics.jsonl" >"$work/losses-$count"
    done
    paste "$work/losses-1" "$work/losses-$ranks" | awk '
        function near(a, b, tolerance) { return (a - b) ^ 2 <= (tolerance * a) ^ 2 }
        { print; if (NF != 4 || !near($1, $3, 1e-4) || !near($2, $4, 1e-3)) wrong++ }
        END { if (wrong || !NR) { print "the ranks differ from one" >"/dev/stderr"; exit 1 } }'
}

# Each row is flushed when it completes, so a timeout keeps the earlier rows.
compare_speed() {
    alone=
    run_with_timeout python3 -c 'import torch' 2>/dev/null || alone=--alone
    run_with_timeout python3 "$root/bench/compare.py" gatv2 text embed request epochs ${alone:+"$alone"} \
        --rtlens "$rtlens" --device "$device" --data "$root/data" --model random
}

# run_profiled COMMAND...: prints the command's GPU time per kernel, and its stderr, to stdout.
run_profiled() {
    run_with_timeout env CUDA_INJECTION64_PATH="$root/lib/rtlens/librtlens_profile.so" "$@" 2>&1
}

profile_steps() {
    run_profiled "$rtlens" bench text_step --device cuda --precision bf16 --repeats "$repeats" \
        --data "$root/data" --model random &&
        run_profiled "$rtlens" bench gatv2 --device cuda --precision bf16 --repeats "$repeats" \
            --nodes 1980 --edges 1682282
}

# Trains again, on a GPU under the profiler, and fails unless the model is bitwise identical.
repeat_training() {
    launcher=run_with_timeout
    [ "$device" != cuda ] || launcher=run_profiled
    train_paper repeated "$launcher" "$rtlens" "$@" &&
        cmp "$work/single/model.safetensors" "$work/repeated/model.safetensors" >&2
}

# Every command but `selfcheck` runs the quick self-check when it opens the GPU.
run_sanitizer() {
    run_with_timeout compute-sanitizer --error-exitcode 1 "$rtlens" bench gatv2 --device cuda \
        --nodes 8 --edges 20 --repeats 1
}

train_classifier() {
    run_with_timeout "$rtlens" train --format json "$root/configs/paper/flows.yaml" 'models=[cnn]' \
        data="$root/flows.csv" out="$work/classifier" device="$device"
}

if [ "$device" = cuda ]; then
    nvidia-smi >>"$out/log.txt" 2>&1
    add_nvidia_libraries
fi
device_count=$(count_devices)
ranks=${RANKS:-$((device_count > 2 ? device_count : 2))}

run_step selfcheck.txt run_with_timeout "$rtlens" selfcheck --device "$device"
[ "$device" != cuda ] || run_step profile.txt profile_steps
schedule=FAILED
run_step train.json train_paper single run_with_timeout "$rtlens" "$@" && schedule=${elapsed% ms}
run_step repeat.txt repeat_training "$@"
run_step cnn.json train_classifier
run_step sums.jsonl run_on_ranks "$ranks" ranks --device "$device"
[ "$device" != cuda ] || run_step sanitizer.txt run_sanitizer
[ "$ranks" -eq 1 ] || run_step losses.tsv compare_losses
run_step fp32.jsonl run_benchmarks fp32
[ "$device" != cuda ] || run_step bf16.jsonl run_benchmarks bf16
if [ "$ranks" -gt 1 ] && [ "$ranks" -le "$device_count" ]; then
    run_step ranks.json train_paper ranks run_on_ranks "$ranks" "$@"
fi
time_divisor=1
run_step speed.md compare_speed
echo "| The paper's whole training schedule | $schedule | | | |" >>"$out/speed.md"
echo "The results are in $out."
exit "$status"
