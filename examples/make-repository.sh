#!/bin/sh
# Builds the example SoC's Git repository in DIR, with the same commit IDs on every machine.
set -eu

fail() {
  printf 'make-repository.sh: %s\n' "$1" >&2
  exit 1
}

if [ $# -ne 1 ] || [ -z "$1" ] || [ "${1#-}" != "$1" ]; then
  fail "usage: make-repository.sh DIR (a new or empty directory)"
fi
target=$1
if [ -e "$target" ]; then
  [ -d "$target" ] || fail "$target is not a directory"
  [ -z "$(ls -A "$target")" ] || fail "$target is not empty"
fi

unset CDPATH
examples=$(cd -- "$(dirname -- "$0")" && pwd)

# An empty environment excludes the user's configuration, hooks, signing key, locale and GIT_DIR.
run_isolated_git() {
  env -i PATH="$PATH" LC_ALL=C TZ=UTC GIT_CONFIG_NOSYSTEM=1 GIT_ATTR_NOSYSTEM=1 \
    GIT_AUTHOR_DATE=2024-01-08T09:00:00+0000 GIT_COMMITTER_DATE=2024-01-08T09:00:00+0000 \
    git -C "$target" -c user.name="rtlens example" -c user.email=example@example.invalid \
    -c core.fileMode=false -c gc.auto=0 -c maintenance.auto=false "$@"
}

mkdir -p "$target"
cp -R "$examples/soc/." "$target"
chmod -R u+w "$target"
run_isolated_git init --quiet --template= --object-format=sha1 --initial-branch=main
run_isolated_git add README.md '*.sv' '*.svh'
run_isolated_git commit --quiet --message="Add the Tarn SoC"
# --keep leaves the "[uart]" at the start of each subject.
run_isolated_git am --quiet --keep --committer-date-is-author-date "$examples"/history/*.mbox
printf '%s: %s commits\n' "$target" "$(run_isolated_git rev-list --count HEAD)"
