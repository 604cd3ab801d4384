#!/bin/sh
# Screens the change between a branch and the working tree for hardware Trojans. Prints SARIF, and
# exits with status 1 if the change is flagged, or adds something that could not be read.
# usage: [RTLENS=PROGRAM] scan-change.sh BRANCH PATH...     Run it at the repository's root.
set -eu
base=$(git merge-base HEAD "$1")
baseline=$(mktemp)
trap 'rm -f "$baseline"' EXIT

# The baseline is the target branch's, so that a change cannot accept its own findings.
if git cat-file -e "$1:.rtlens-baseline" 2>/dev/null; then
    git cat-file blob "$1:.rtlens-baseline" >"$baseline"
fi
shift
"${RTLENS:-rtlens}" scan --against-rev "$base" --baseline "$baseline" --format sarif --fail-at 0.5 "$@"
