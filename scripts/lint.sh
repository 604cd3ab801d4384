#!/bin/sh
# Checks the format and lints all sources. Needs ruff and mypy on PATH.
# usage: lint.sh BUILD_DIRECTORY CLANG_TOOLS_DIRECTORY
set -eu
build=$1
tools=$2

list_sources() {
    git ls-files -z --cached --others --exclude-standard "$@"
}

list_sources '*.c' '*.h' '*.cu' '*.cuh' '*.cpp' | xargs -0 "$tools/clang-format" --dry-run --Werror
python3 scripts/check_imports.py
ruff check .
ruff format --check .
list_sources '*.py' ':!tests' | xargs -0 mypy
list_sources '*.c' ':!examples' | xargs -0 -n 8 -P "$(nproc)" "$tools/clang-tidy" -p "$build" --quiet
echo "lint: clean"
