#!/bin/sh
# Packs what bench/gpu.sh needs on a host with no network and no conda. `make bundle` runs it.
# usage: [DATA=DIR] bundle.sh BUILD ENVIRONMENT
# DATA is the mined dataset to include (default: the example).
set -eu
build=$(realpath "$1")
environment=$(realpath "$2")
source_directory=$(dirname "$0")/..
archive=$build/rtlens-gpu.tar.xz
max_bytes=$((64 << 20))

if [ ! -f "$build/librtlens_cuda.so" ]; then
    echo "bundle.sh: $build has no CUDA back end; configure it where nvcc is found" >&2
    exit 1
fi
if ! ldd "$build/librtlens_mpi.so" | grep -qF "$environment/"; then
    echo "bundle.sh: $build was not built with the environment's MPICH" >&2
    exit 1
fi
work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT
bundle=$work_directory/rtlens-gpu
library_directory=$bundle/lib/rtlens
mkdir -p "$bundle/bin" "$library_directory" "$bundle/bench"

# set_rpath FILE RPATH
set_rpath() {
    echo "file(RPATH_SET FILE [[$1]] NEW_RPATH [[$2]])" >"$work_directory/rpath.cmake"
    "$environment/bin/cmake" -P "$work_directory/rpath.cmake" >/dev/null
}

cp "$build/rtlens_trainer" "$bundle/bin/rtlens"
cp "$build/librtlens_cuda.so" "$build/librtlens_mpi.so" "$library_directory"
"$environment/bin/x86_64-conda-linux-gnu-strip" --strip-debug "$library_directory"/lib*
"$source_directory/scripts/bundle-libraries.sh" "$environment" "$bundle" "$bundle/bin/rtlens" \
    "$build/librtlens_cuda.so" "$build/librtlens_mpi.so" \
    "$environment/bin/mpiexec" "$environment/bin/hydra_pmi_proxy"
set_rpath "$bundle/bin/rtlens" "\$ORIGIN/../lib/rtlens"
for file in librtlens_cuda.so librtlens_mpi.so mpiexec hydra_pmi_proxy; do
    set_rpath "$library_directory/$file" "\$ORIGIN"
done

cp "$build/librtlens_profile.so" "$library_directory"
set_rpath "$library_directory/librtlens_profile.so" "\$ORIGIN"
cp -R "$source_directory/configs" "$bundle"
cp "$source_directory/examples/flows/labelled.csv" "$bundle/flows.csv"
cp "$source_directory/bench/gpu.sh" "$source_directory"/bench/*.py "$bundle/bench"
if [ -n "${DATA:-}" ]; then
    cp -RL "$DATA" "$bundle/data"
else
    "$source_directory/examples/make-repository.sh" "$work_directory/soc"
    "$build/rtlens" mine "$work_directory/soc" --out "$bundle/data"
fi

tar -I 'xz -3 -T0' -cf "$archive" -C "$work_directory" rtlens-gpu
archive_bytes=$(wc -c <"$archive")
echo "$archive: $((archive_bytes >> 20)) MiB"
if [ "$archive_bytes" -ge "$max_bytes" ]; then
    echo "bundle.sh: $archive is $archive_bytes bytes; expected under $((max_bytes >> 20)) MiB" >&2
    exit 1
fi
