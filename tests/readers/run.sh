#!/bin/sh
# Runs read_PACKAGE.py, in which that Python package reads what rtlens writes.
# usage: run.sh PYTHON PACKAGE RTLENS
set -eu
script_directory=$(dirname "$0")
# shellcheck source=tests/support/skip.sh
. "$script_directory/../support/skip.sh"

"$1" -c "import $2" 2>/dev/null ||
    skip "$1 cannot import $2; set RTLENS_PYTHON to a Python with $script_directory/requirements.txt"
exec "$1" -B "$script_directory/read_$2.py" "$3"
