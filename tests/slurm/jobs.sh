#!/bin/bash
# Runs the scripts of configs/slurm on a real Slurm. Start it through run.sh.
# usage: jobs.sh RTLENS
set -euo pipefail
source_directory=$(realpath "$(dirname "$0")/../..")
# shellcheck source=tests/slurm/cluster.sh
. "$source_directory/tests/slurm/cluster.sh"

rtlens=$(realpath "$1")
scripts=$source_directory/configs/slurm
smoke=$source_directory/configs/smoke.yaml
overrides=("data=the data" device=cpu text.epochs=40)
two_ranks=(--ntasks-per-node=2 --gpus-per-node=2)

clean_up() {
    local status=$?
    cluster_stop
    if ((status != 0)); then
        tail -n 10 "$work_directory"/cluster/*.log || true
        tail -n 40 "$work_directory"/*.out || true
    fi
    rm -rf "$work_directory"
}

# submit_job SCRIPT OUT [SBATCH_OPTION...]: prints the job ID.
submit_job() {
    sbatch --parsable --cpus-per-task=1 "${@:3}" "$scripts/$1.sbatch" "$smoke" "${overrides[@]}" "out=$2"
}

log_matches() {
    grep -qsE "$2" "slurm-$1.out"
}

expect_success() {
    "$@" || fail "$*"
}

# lock_stage STAGE DIRECTORY: locks the stage, so that a run cannot finish before it is signaled.
lock_stage() {
    local directory
    directory=$2/$(basename reference/stages/"$1"-*)
    mkdir -p "$directory"
    exec {lock_fd}>"$directory/.lock"
    flock "$lock_fd"
}

unlock_stage() {
    flock --unlock "$1"
}

expect_finished() {
    wait_until job_has_state "$1" COMPLETED
    expect_success test "$(get_job_field "$1" Restarts)" = "$2"
}

test_job_trains_on_two_ranks() {
    local job
    job=$(submit_job node reference "${two_ranks[@]}")
    expect_finished "$job" 0
    expect_success grep -q '"ranks": 2' reference/run.json
    expect_success test -s reference/results.json
}

# Slurm checks time limits every 30 seconds, so other jobs run until test_job_requeues_at_time_limit.
start_near_time_limit() {
    lock_stage text limited/stages
    limited_lock_fd=$lock_fd
    limited=$(submit_job gpu limited)
    wait_until log_matches "$limited" "waiting for another job"
    scontrol update JobId="$limited" TimeLimit=5
}

test_job_requeues_at_time_limit() {
    wait_until job_is_requeued "$limited"
    expect_success log_matches "$limited" "stopped by SIGUSR1"
    unlock_stage "$limited_lock_fd"
    scontrol update JobId="$limited" TimeLimit=60
    restart_job "$limited"
    expect_finished "$limited" 1
    expect_success log_matches "$limited" "1 thread"
    expect_success test -s limited/results.json
}

test_job_on_two_nodes_matches_one_node() {
    local job
    job=$(submit_job nodes multinode --ntasks-per-node=1 --gpus-per-node=1)
    expect_finished "$job" 0
    expect_success test "$(get_job_field "$job" NumNodes)" = 2
    expect_success cmp {reference,multinode}/model.safetensors
}

# On a busy machine a signal may arrive only after the run has reached the locked stage.
test_job_resumes_after_stop() {
    local job resumed="resuming at step|already trained"
    lock_stage router interrupted/stages
    job=$(submit_job node interrupted "${two_ranks[@]}")
    wait_until test -s interrupted/metrics.jsonl
    scancel --signal=USR1 "$job"
    wait_until job_is_requeued "$job"
    restart_job "$job"
    wait_until log_matches "$job" "$resumed"
    expect_success log_matches "$job" "stopped by SIGUSR1"

    scancel "$job"
    wait_until job_has_state "$job" CANCELLED
    expect_success log_matches "$job" "stopped by SIGTERM"
    expect_success test "$(grep -c requeueing "slurm-$job.out")" = 1

    unlock_stage "$lock_fd"
    job=$(submit_job node interrupted "${two_ranks[@]}")
    expect_finished "$job" 0
    expect_success log_matches "$job" "$resumed"
    expect_success cmp {reference,interrupted}/model.safetensors
}

# The last task's job ID equals the array's, but it must requeue only itself.
test_job_array_requeues_single_task() {
    local stages array text_lock_fd
    local sweep=(build/rtlens sweep "$smoke" "${overrides[@]}" out=grid "router.lr=1e-3,3e-3")
    lock_stage text grid/stages
    text_lock_fd=$lock_fd
    "${sweep[@]}" --slurm "$scripts/sweep.sbatch" --throttle 2 | awk '{print $NF}' | xargs >submitted
    read -r stages array <submitted
    wait_until log_matches "${stages}_0" "waiting for another job"
    expect_success test "$(squeue --noheader --jobs="$array" --format=%T)" = PENDING
    scontrol hold "$array"
    unlock_stage "$text_lock_fd"
    expect_finished "${stages}_0" 0
    expect_success log_matches "${stages}_0" "^glide: trained"

    lock_stage text grid/stages
    scontrol release "$array"
    wait_until log_matches "${array}_0" "waiting for another job"
    wait_until log_matches "${array}_1" "waiting for another job"
    expect_success test "$(get_job_field "${array}_1" JobId)" = "$array"
    scancel --signal=USR2 "${array}_1"
    wait_until job_is_requeued "${array}_1"
    unlock_stage "$lock_fd"
    restart_job "${array}_1"
    expect_finished "${array}_0" 0
    expect_finished "${array}_1" 1
    expect_success log_matches "${array}_0" "8 threads"
    expect_success test "$(find grid -name results.json | wc -l)" = 2
    expect_success log_matches "${array}_0" "^glide: already trained"
}

# `module` is an exported shell function on a real site too.
test_job_uses_site_settings() (
    # shellcheck disable=SC2317 # the job calls it
    module() { echo "module $*"; }
    export -f module
    sed -E 's/^# (export (SBATCH_TIMELIMIT|RTLENS_MODULES))/\1/' "$scripts/site.sh" >site.sh
    # shellcheck source=/dev/null
    . ./site.sh
    job=$(sbatch --parsable --cpus-per-task=1 "$scripts/gpu.sbatch" --help)
    expect_finished "$job" 0
    expect_success log_matches "$job" "^module load cuda/13.0 nccl$"
    expect_success test "$(get_job_field "$job" TimeLimit)" = 12:00:00
)

work_directory=$(mktemp -d)
trap clean_up EXIT
trap 'exit 1' INT TERM
cd "$work_directory"
mkdir build
ln -s "$rtlens" build/rtlens
"$source_directory/examples/make-repository.sh" soc
"$rtlens" mine soc --out "the data" 2>/dev/null
cluster_start "$work_directory/cluster"

for check in test_job_trains_on_two_ranks start_near_time_limit \
    test_job_on_two_nodes_matches_one_node test_job_resumes_after_stop \
    test_job_array_requeues_single_task test_job_uses_site_settings \
    test_job_requeues_at_time_limit; do
    $check
    echo "ok after $SECONDS s: $check"
done
