#!/bin/sh
# Builds the example's Git history, mines it, trains all four stages from MiniLM, and answers a
# request. Running it again reuses the trained model.
# usage: demo.sh RTLENS DIRECTORY
set -eu
rtlens=$1
work_directory=$2
script_directory=$(dirname "$0")
request="The watchdog should count every 1024 clocks instead of every 256"

print_step() {
    printf '\n== %s\n' "$*"
}

print_step "Building the example SoC's history in $work_directory/soc"
rm -rf "$work_directory/soc"
"$script_directory/make-repository.sh" "$work_directory/soc"

print_step "Mining it"
"$rtlens" mine "$work_directory/soc" --out "$work_directory/data"

print_step "Training"
"$rtlens" train "$script_directory/../configs/demo.yaml" data="$work_directory/data" \
    out="$work_directory/run"

print_step "Locating with that model: $request"
"$rtlens" locate --model "$work_directory/run" --top 3 "$request" "$work_directory/soc"

print_step "Locating with the built-in model, which needs no training"
"$rtlens" locate --top 3 "$request" "$work_directory/soc"
