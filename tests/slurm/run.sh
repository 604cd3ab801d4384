#!/bin/sh
# Runs jobs.sh in private namespaces: its network is an isolated loopback, so Slurm's ports are free
# and unreachable from outside, and all of its processes are killed when it exits.
# usage: run.sh RTLENS
set -eu
script_directory=$(dirname "$0")
# shellcheck source=tests/support/skip.sh
. "$script_directory/../support/skip.sh"

PATH=$PATH:/usr/sbin:/sbin
for program in slurmctld slurmd sbatch munged mungekey ip ss unshare flock; do
    command -v $program >/dev/null || skip "no $program; install slurm-wlm, munge and iproute2"
done
set -- "$script_directory/jobs.sh" "$@"
isolate="unshare --net --uts --pid --mount-proc --kill-child"
if [ "$(id -u)" != 0 ] || ! $isolate true; then
    skip "a private Slurm needs root, with permission to create namespaces"
fi
# An empty environment excludes the settings of a real cluster that may be hosting this test.
exec $isolate env -i PATH="$PATH" LD_LIBRARY_PATH="${LD_LIBRARY_PATH:-}" TMPDIR="${TMPDIR:-/tmp}" "$@"
