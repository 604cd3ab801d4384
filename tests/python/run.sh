#!/bin/sh
# Builds the wheel from RTLENS's build directory, installs it into a new virtual environment, and
# runs this directory's tests there.
# usage: run.sh PYTHON ENVIRONMENT/ RTLENS
set -eu
test_directory=$(realpath "$(dirname "$0")")
# shellcheck source=tests/support/skip.sh
. "$test_directory/../support/skip.sh"
[ "$2" != / ] || skip "this build bundles no libraries"
"$1" -c 'from importlib.metadata import version; version("pytest"); version("torch-geometric")' 2>/dev/null ||
    skip "$1 lacks packages; set RTLENS_TORCH_PYTHON to a Python with $test_directory/environment.yml"
work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT

cd "$test_directory/../.."
RTLENS_BUILD=$(dirname "$3") "$2/bin/python" -B -m hatchling build --target wheel --directory "$work_directory"
cd "$work_directory"
"$1" -m venv --system-site-packages --without-pip "virtual environment"
python="$work_directory/virtual environment/bin/python"
"$python" -m pip install --quiet --no-index --root-user-action=ignore ./*.whl
# Two threads exercise the thread pool even on a single core.
OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive RTLENS_CACHE=$work_directory/cache "$python" -B -m pytest \
    -q -p no:cacheprovider --basetemp=tests "$test_directory" --wheel="$(echo "$PWD"/*.whl)" \
    --build-environment="$2"
