#!/bin/sh
# Runs the sh blocks of docs/walkthrough.md in an empty directory, and checks the tables.
# usage: walkthrough.sh RTLENS
set -eu
source_directory=$(realpath "$(dirname "$0")/../..")
# shellcheck source=tests/support/skip.sh
. "$source_directory/tests/support/skip.sh"
command -v pdflatex >/dev/null || skip "no pdflatex; install texlive-latex-recommended"
PATH=$(dirname "$(realpath "$1")"):$PATH
work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT
cd "$work_directory"
ln -s "$source_directory/configs" "$source_directory/examples" .

# shellcheck disable=SC2016 # the backticks are Markdown's
sed -n '/^```sh$/,/^```$/{/^```/!p;}' "$source_directory/docs/walkthrough.md" >commands.sh
sh -eu commands.sh

tables=runs/report/tables/inputs-validation
test -s runs/report/paper.pdf
grep '^"text.context","glide.edges","Runs","MRR"' $tables-ablation.csv
test "$(grep -cE '^"(false|true)","(define_use|mention)",2,' $tables-ablation.csv)" = 4
grep -E '^"text.context","false","true",2,-?0\.' $tables-effects.csv
grep -E '^"glide.edges","define_use","mention",2,-?0\.' $tables-effects.csv
