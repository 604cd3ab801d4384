#!/bin/sh
# Mines the training repositories and trains the built-in models in WORK/{lite,full,sites}, then
# replaces models/weights/{lite,full,sites}/model.safetensors. Run `make` afterwards to embed them.
# usage: retrain.sh CLONES WORK [KEY=VALUE...]
# CLONES contains a clone of each repository of configs/data/corpus.yaml, under its name there. The
# KEY=VALUE overrides are passed to `rtlens train` for lite and full.
set -eu
root=$(dirname "$0")/..
rtlens=${RTLENS:-$root/build/rtlens}
clones=$1
work_directory=$2
shift 2
all_kinds=assign,always,always_ff,always_comb,always_latch,net_assign,instance,function,parameter,typedef
projects="cv32e40p veer-el2 common-cells verilog-axi picorv32"

mine_corpus() {
    output_directory=$1
    shift
    for project in $projects; do
        set -- "$@" --only "$project"
    done
    "$rtlens" mine "$clones" --corpus "$root/configs/data/corpus.yaml" --out "$output_directory" \
        sites=false "$@"
}

mine_corpus "$work_directory/blocks"
mine_corpus "$work_directory/all-kinds" kinds=$all_kinds
extra_datasets="$work_directory/all-kinds/opentitan,"
for project in $projects; do
    extra_datasets="$extra_datasets$work_directory/blocks/$project,$work_directory/all-kinds/$project,"
done
for model in lite full; do
    "$rtlens" train "$root/configs/$model.yaml" data="$work_directory/blocks/opentitan" \
        ranker.more_data="${extra_datasets%,}" stage_cache="$work_directory/stages" \
        out="$work_directory/$model" "$@"
done
"$rtlens" mine "$clones" --corpus "$root/configs/data/corpus.yaml" --out "$work_directory/corpus"
"$rtlens" train "$root/configs/sites.yaml" data="$work_directory/corpus" \
    blocks="$work_directory/lite" out="$work_directory/sites"
# Copy only after all runs succeed, so that lite and full always share one ranker.
for model in lite full sites; do
    cp "$work_directory/$model/model.safetensors" "$root/models/weights/$model/model.safetensors"
done
