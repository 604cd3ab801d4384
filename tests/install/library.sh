#!/bin/bash
# Builds examples/library against an installation, with pkg-config and with CMake, and checks what
# librtlens exports. package.sh runs it.
# usage: library.sh CMAKE BUILD_DIRECTORY PREFIX
set -euo pipefail
cmake=$1
prefix=$3
example=$prefix/share/rtlens/examples/library
work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT

fail() {
    echo "failed: $1"
    exit 1
}

# get_tool NAME: prints a path from the build's CMake cache.
get_tool() {
    sed -n "s/^$1:[A-Z]*=//p" "$build_cache"
}

build_cache=$2/CMakeCache.txt
compiler=$(get_tool CMAKE_C_COMPILER)
pkg_config=$(get_tool PKG_CONFIG_EXECUTABLE)
nm=$(get_tool CMAKE_NM)
cd "$work_directory"
ln -s "$prefix" prefix # pkg-config's output cannot hold a space
read -ra flags < <(PKG_CONFIG_PATH=$PWD/prefix/lib/pkgconfig "$pkg_config" --cflags --libs rtlens)
"$compiler" -std=c99 -Wall -Wextra -Wpedantic -Werror "$example/locate.c" "${flags[@]}" -o locate
"$(get_tool CMAKE_CXX_COMPILER)" -std=c++20 -Wall -Werror -fsyntax-only -x c++ "$example/locate.c" \
    -I prefix/include
"$cmake" -S "$example" -B build -G "$(get_tool CMAKE_GENERATOR)" -DCMAKE_PREFIX_PATH="$prefix" \
    -DCMAKE_C_COMPILER="$compiler" -DCMAKE_MAKE_PROGRAM="$(get_tool CMAKE_MAKE_PROGRAM)" >/dev/null
"$cmake" --build build >/dev/null

# The program fills the cache, and the other hosts of the same library must add nothing to it.
export RTLENS_CACHE=$work_directory/cache
query=("Count faster" "$prefix/share/rtlens/examples/soc")
"$prefix/bin/rtlens" locate --model lite --top 3 --format json "${query[@]}" >expected
packs=$(ls cache)
for program in ./locate build/locate; do
    "$program" "${query[@]}" | cmp - expected || fail "$program and rtlens locate differ"
done
[ "$(ls cache)" = "$packs" ] || fail "the cache depends on the host's executable"

# An empty RPATH entry would load libraries from the design's directory.
if LD_DEBUG=libs "$2/rtlens" --version 2>&1 | grep 'trying file=[^/]'; then
    fail "the built program searches the working directory for libraries"
fi

"$nm" --dynamic --defined-only --format=just-symbols prefix/lib/librtlens.so | sort >exported
grep -ohE '\brtlens_[a-z0-9_]+\(' prefix/include/rtlens/*.h | tr -d '(' |
    grep -vx rtlens_log_callback | sort -u | diff - exported ||
    fail "the header's functions (<) and the library's exports (>) differ"
if "$nm" --dynamic prefix/lib/librtlens.so | grep -w mallopt; then
    fail "the library changes its host's allocator"
fi
