#!/bin/bash
# Builds the package, unpacks it elsewhere, and runs the README's commands with it.
# usage: package.sh CMAKE ENVIRONMENT/ RTLENS
set -euo pipefail
source_directory=$(realpath "$(dirname "$0")/../..")
# shellcheck source=tests/support/skip.sh
. "$source_directory/tests/support/skip.sh"
[ "$2" != / ] || skip "this build bundles no libraries"
build=$(dirname "$3")
work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT

fail() {
    echo "failed: $1"
    exit 1
}

# expect_output TEXT COMMAND...
expect_output() {
    output=$("${@:2}")
    grep -qF -e "$1" <<<"$output" || fail "'${*:2}' does not print '$1'"
}

archive=$("$1" -P "$build/package.cmake")
root="$work_directory/another directory"
mkdir "$root" "$work_directory/user" "$work_directory/loaded"
tar -xf "$archive" -C "$root" --strip-components=1
cd "$work_directory/user"
ln -s "$root/bin" build
export RTLENS_CACHE=$work_directory/cache PATH=$root/bin:$PATH
"$root/share/rtlens/examples/make-repository.sh" path/to/chip

# Every relative link in the installed Markdown must name a file or directory inside the package.
link_count=0
while IFS= read -r -d '' page; do
    while read -r link; do
        link_count=$((link_count + 1))
        target=$(realpath -m "$(dirname "$page")/$link")
        [[ -e $target && $target == "$(realpath "$root")"/* ]] ||
            fail "${page#"$root"/} links to '$link', which is not installed"
    done < <(grep -oE '\]\([^)#: ]+[)#]' "$page" | sed 's/^..//; s/.$//')
done < <(find "$root" -name third-party -prune -o -name '*.md' -print0)
[ "$link_count" -gt 0 ] || fail "found 0 relative links in the installed Markdown; expected some"

grep -E '^build/rtlens .*(path/to|data)/chip' "$source_directory/README.md" >quick-start.sh
for command in mine train locate; do
    expect_output "rtlens $command" cat quick-start.sh
done
export LD_DEBUG=files LD_DEBUG_OUTPUT=$work_directory/loaded/log
expect_output always_ff bash -e quick-start.sh
expect_output mrr rtlens train configs/smoke.yaml data=data/chip out=runs/smoke --format json
expect_output "$root/share/rtlens/configs/slurm/sweep.sbatch" \
    rtlens sweep configs/smoke.yaml data=data/chip --dry-run --slurm=configs/slurm/sweep.sbatch
expect_output probability rtlens scan --format json examples/trojans/ht_data/memory/sequence
expect_output '"best"' rtlens train configs/paper/flows.yaml data=examples/flows/labelled.csv \
    'models=[logistic]' --format json
if [ -e "$root/lib/rtlens/mpiexec" ]; then
    "$root/lib/rtlens/mpiexec" -n 2 rtlens train configs/smoke.yaml data=data/chip out=runs/ranks \
        'splits=[]'
fi
for library in libcurl.so.4 lib_lightgbm.so libhpdf.so.2.4; do
    expect_output rtlens env LD_PRELOAD=$library rtlens --version
    expect_output "$root/lib/rtlens/$library" sh -c "cat '$work_directory'/loaded/* | sed s,/bin/[.][.],,"
done
unset LD_DEBUG
if grep -hF -e "$2" -e "$source_directory/" -e "$build/" "$work_directory"/loaded/* |
    grep 'calling init' | grep -vE 'ucx/.*(cuda|gda)'; then
    fail "the libraries above were loaded from outside the package"
fi
"$source_directory/tests/install/library.sh" "$1" "$build" "$root"
licenses=$root/share/doc/rtlens/third-party
expect_output libgit2 cat "$licenses/packages.txt"
expect_output 'GCC RUNTIME LIBRARY EXCEPTION' cat "$licenses"/libgcc-*/*

# list_completions WORD...: prints bash's list_completions of the last WORD.
list_completions() {
    COMP_WORDS=(rtlens "$@")
    COMP_CWORD=$#
    _rtlens rtlens "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    echo "${COMPREPLY[*]}"
}

# shellcheck source=/dev/null
. "$root/share/bash-completion/completions/rtlens"
expect_output 'qrels beir' list_completions export --format ''
expect_output 'json dot' list_completions graph --format ''
[ "$(list_completions mine --t)" = --threads ] || fail "mine --t does not complete to --threads"
command -v man >/dev/null || skip "the remaining checks require man"
MANWIDTH=1000 man --warnings -l "$root/share/man/man1/rtlens.1" >page 2>warnings
[ ! -s warnings ] || fail "$(cat warnings)"
for command in $(rtlens --help | sed -n 's/^  \([a-z]*\) .*/\1/p'); do
    expect_output "$command" list_completions ''
    rtlens help "$command" >help
    example=$(sed -n '/^Example:/{n;s/^ *//;p}' help)
    expect_output "rtlens $command" echo "$example"
    expect_output "$example" cat page
    while read -r usage; do
        expect_output "${usage/=/ }" cat page
    done < <(sed '/^Example:/q' help | grep -oE -e '--[a-z-]+=[^ ]+')
    for option in $(grep -oE '^ +(-., )?--[a-z-]+' help | grep -oE -e '--.*'); do
        expect_output "$option" list_completions "$command" -
    done
done
