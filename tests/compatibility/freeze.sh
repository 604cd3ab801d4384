#!/bin/bash
# Stores what a release writes for the examples, with its output, as a fixture for test_releases.c.
# usage: freeze.sh RTLENS ARCHIVE.tar.xz
set -euo pipefail
rtlens=$(realpath "$1")
archive=$(realpath "$2")
source_directory=$(realpath "$(dirname "$0")/../..")
work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT
export RTLENS_CACHE=$work_directory/cache OMP_NUM_THREADS=2
"$source_directory/examples/make-repository.sh" "$work_directory/repository"
mkdir -p "$work_directory/fixture"/{runs,expected}
cd "$work_directory/fixture"
cp -R "$source_directory"/examples/{flows,trojans} "$source_directory/configs" .
cp -R "$source_directory/examples/soc/hw/ip/timer" design
cp "$source_directory"/examples/soc/hw/include/* design/rtl
# A hub name, unlike a directory, is not stored as an absolute path.
export HF_HUB_CACHE=hub HF_HUB_OFFLINE=1
encoder=hub/models--example--encoder
revision=$(printf %040d 1)
mkdir -p "$encoder"/{refs,snapshots}
printf %s "$revision" >"$encoder/refs/main"
cp -R "$source_directory/tests/golden/roberta" "$encoder/snapshots/$revision"
"$rtlens" mine ../repository --out data

# record_command NAME ARGUMENT...: stores a command line, one argument per line, and its JSON output.
record_command() {
    printf '%s\n' "${@:2}" >"expected/$1.arguments"
    "$rtlens" "${@:2}" >"expected/$1.jsonl"
}

# record_run NAME CONFIG KEY=VALUE...: replayed on a finished run, the command prints its results.
record_run() {
    record_command "train-$1" train --format json "configs/$2" "${@:3}" device=cpu out="runs/$1"
}

record_locate() {
    record_command "locate-$1" locate --format json --top 3 --device cpu --model "runs/$1" \
        "The watchdog should count every 1024 clocks instead of every 256" design
}

small_overrides=(data=data text.vocabulary=256 local.name_buckets=16)
ranker_overrides=(data=data ranker.members=1 reranker.members=1 ranker.hidden=16 ranker.heads=1
    reranker.hidden=16 reranker.heads=1)
record_command export export data
record_run rtlocating smoke.yaml "${small_overrides[@]}"
record_run text smoke.yaml data=data text.vocabulary=256 model=text
record_run lite lite.yaml "${ranker_overrides[@]}"
record_run full full.yaml "${ranker_overrides[@]}" update.rank=2 text.model=example/encoder \
    text.max_tokens=24
for name in rtlocating text lite full; do
    record_locate "$name"
    record_command "eval-$name" eval --format json "runs/$name" data=data device=cpu
done
record_run flows paper/flows.yaml data=flows/labelled.csv forest.trees=5 anomaly.trees=5
for model in logistic tree forest boosting mlp cnn rnn anomaly hybrid; do
    record_command "classify-$model" classify --format json --model "$model" runs/flows flows/capture.csv
done
record_run noodle trojans-demo.yaml data=trojans
record_command scan scan --format json --model runs/noodle trojans/ht_data/memory/sequence
rm -rf runs/{text,lite,full,flows,noodle}/stages

# A run that is stopped in its second stage. A copy of it is resumed for the expected output.
stopped_arguments=(smoke.yaml "${small_overrides[@]}" local.epochs=40 local.patience=0 local.lr=1e-4)
"$rtlens" train "configs/${stopped_arguments[0]}" "${stopped_arguments[@]:1}" device=cpu out=runs/stopped &
until grep -qs '"local".*"validation"' runs/stopped/metrics.jsonl; do sleep 0.001; done
kill -TERM $!
wait $! && exit 1
cp -R runs/stopped ../stopped
record_run stopped "${stopped_arguments[@]}"
record_locate stopped
rm -rf runs/stopped
mv ../stopped runs/stopped

tar --owner=0 --group=0 --sort=name -I 'xz -9' -cf "$archive" .
