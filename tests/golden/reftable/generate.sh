#!/bin/sh
# Rewrites common/ and worktree/, the reftables of history.sh, with Git 2.47 or newer. The tests copy them, so that
# they run with any Git.
set -eu
golden=$(dirname "$(realpath "$0")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 GIT_TEST_REFTABLE_AUTOCOMPACTION=false
git init -q -b main --ref-format=reftable "$scratch/main"
cd "$scratch/main"
git config reftable.blockSize 256
. "$golden/history.sh"
seq -f 'create refs/heads/topic%g HEAD~1' 30 | git update-ref --stdin
git worktree add -q --detach ../linked HEAD~2
git pack-refs
git -C ../linked pack-refs
printf 'delete refs/heads/topic1\nupdate refs/heads/topic2 HEAD~2\n' | git update-ref --stdin
rm -rf "$golden/common" "$golden/worktree"
cp -R .git/reftable "$golden/common"
cp -R .git/worktrees/linked/reftable "$golden/worktree"
