#!/bin/sh
# Builds the MPI transport against Debian's Open MPI as the manual says, and checks that two ranks
# train the same bytes as under the build's own MPI: a sum of two terms has no order to differ in.
# usage: open_mpi.sh CMAKE MPIEXEC RTLENS
set -eu
source_directory=$(realpath "$(dirname "$0")/../../..")
# shellcheck source=tests/support/skip.sh
. "$source_directory/tests/support/skip.sh"
cmake=$1
mpiexec=$2
rtlens=$3
for program in mpicc.openmpi mpiexec.openmpi; do
    command -v $program >/dev/null || skip "no $program; install openmpi-bin and libopenmpi-dev"
done
work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT
cd "$work_directory"

set --
for variable in PREFIX_PATH MAKE_PROGRAM C_COMPILER CXX_COMPILER GENERATOR; do
    set -- "$@" "-DCMAKE_$variable=$(sed -n "s/^CMAKE_$variable:[A-Z]*=//p" "${rtlens%/*}/CMakeCache.txt")"
done
"$cmake" -S "$source_directory" -B site --log-level=WARNING "$@" -DRTLENS_CUDA=OFF \
    -DMPI_C_COMPILER="$(command -v mpicc.openmpi)"
"$cmake" --build site --target rtlens_mpi
ldd site/librtlens_mpi.so | grep 'libmpi\.so\.40'
cp "$rtlens" "${rtlens%/*}/librtlens.so.0" site

"$source_directory/examples/make-repository.sh" soc
"$rtlens" mine soc --out data
export OMP_NUM_THREADS=1 OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_btl=self,vader OMPI_MCA_mpi_yield_when_idle=1
set -- train "$source_directory/configs/smoke.yaml" data=data device=cpu text.epochs=1 'splits=[]'
timeout 300 mpiexec.openmpi -n 2 site/rtlens "$@" out=open-mpi
timeout 300 "$mpiexec" -n 2 "$rtlens" "$@" out=reference
grep '"ranks": 2' open-mpi/run.json
cmp open-mpi/model.safetensors reference/model.safetensors
