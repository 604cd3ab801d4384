#!/bin/bash
# Copies the FILEs' shared libraries from a conda environment into ROOT/lib/rtlens, with licenses.
# A FILE inside ENVIRONMENT is copied too. Any other must already have a copy of the same name in
# ROOT's bin, lib or lib/rtlens, which is relinked. `cmake --install` and `make bundle` run it.
# usage: bundle-libraries.sh ENVIRONMENT ROOT FILE...
set -euo pipefail
environment=$(realpath "$1")
root=$2
library_directory=$root/lib/rtlens
license_directory=$root/share/doc/rtlens/third-party
shift 2
work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT
mkdir -p "$library_directory" "$license_directory"
export LC_ALL=C
binutils=$environment/bin/x86_64-conda-linux-gnu
patchelf=$environment/bin/patchelf

# conda-forge has no build without these, and rtlens reaches no code that calls them: HDF5's S3
# driver needs the AWS SDK, and libcurl's cookies and libxml2's legacy encodings need ICU.
omitted_pattern='^lib(aws-|s2n|icu)'

# list_dependencies FILE...: prints the path of every library that the FILEs load at startup.
list_dependencies() {
    env -u LD_LIBRARY_PATH ldd "$@" >"$work_directory/needed"
    if grep 'not found' "$work_directory/needed" >&2; then
        exit 1
    fi
    sed -n '/libcublas/d; s/.* => \(.*\) (0x[0-9a-f]*)$/\1/p' "$work_directory/needed" |
        sed -E 's,/(\./)+,/,g' | sort -u
}

# list_symbols [NM_OPTION] FILE
list_symbols() {
    "$binutils-nm" --dynamic --format=just-symbols --without-symbol-versions "$@" | sort -u
}

is_in_environment() {
    [[ $(realpath "$1") == "$environment"/* ]]
}

# The dynamic linker loads a soname once per process. A program that loads librtlens may have an
# older libstdc++ or its own OpenSSL, so ours get private sonames. MPI's keep theirs, which the
# host's InfiniBand providers refer to, and libgcc_s does because a process needs a single unwinder.
declare -A private_names
replace_options=()
for file; do
    [[ ${file##*/} =~ mpi|hydra|^libuct ]] || list_dependencies "$file"
done | sort -u >"$work_directory/private"
while read -r file; do
    name=${file##*/}
    if is_in_environment "$file" && [[ ! $name =~ $omitted_pattern|^libgcc_s ]]; then
        private_names[$name]=${name/.so/-rtlens.so}
        replace_options+=(--replace-needed "$name" "${private_names[$name]}")
    fi
done <"$work_directory/private"

# glibc, the GPU driver and NVIDIA's libraries are provided by the host.
{
    list_dependencies "$@"
    printf '%s\n' "$@"
} | sort -u >"$work_directory/files"
binaries=()
symbol_map=$work_directory/symbol_map # lines of "OLD_NAME NEW_NAME"
touch "$symbol_map"
while read -r file; do
    name=${file##*/}
    if ! is_in_environment "$file"; then
        continue
    elif [[ $name =~ $omitted_pattern ]]; then
        # conda's libraries bind every symbol at load time, so each needs a definition.
        list_symbols --defined-only "$file" | sed -nE 's/^(aws_.*|.*_[0-9]+)$/& abort/p' >>"$symbol_map"
        continue
    elif [[ ${private_names[$name]:-} == libstdc++* ]]; then
        # Two copies would share their STB_GNU_UNIQUE locale ids, and crash in iostreams. The
        # allocation functions keep their names, by which rtl/syntax/parse_guard.cpp finds them.
        list_symbols --defined-only "$file" | grep '^_' | grep -vE '^_Z(n[wa]|d[la])' |
            sed 's/.*/& &_rtlens/' >>"$symbol_map"
    fi
    real_path=$(realpath "$file")
    subdirectory=$(dirname "$real_path" | sed -n 's,.*/ucx$,ucx/,p')
    copy=$library_directory/$subdirectory${private_names[$name]:-$name}
    install -D -m 755 --strip --strip-program="$binutils-strip" "$real_path" "$copy"
    if [ -n "${private_names[$name]:-}" ]; then
        "$patchelf" --set-soname "${private_names[$name]}" "$copy"
    fi
    binaries+=("$copy")
    printf '"%s"\n' "${real_path#"$environment"/}" >>"$work_directory/copied"
done <"$work_directory/files"
for file; do
    for copy in "$root"/{bin,lib,lib/rtlens}/"${file##*/}"; do
        if [ -f "$copy" ] && ! is_in_environment "$file"; then
            binaries+=("$copy")
        fi
    done
done

sort -u -o "$symbol_map" "$symbol_map"
for binary in "${binaries[@]}"; do
    for name in $("$patchelf" --print-needed "$binary" | grep -E "$omitted_pattern"); do
        "$patchelf" --remove-needed "$name" "$binary"
    done
    list_symbols "$binary" | join - "$symbol_map" >"$work_directory/renamed"
    if [ -s "$work_directory/renamed" ]; then
        "$patchelf" --rename-dynamic-symbols "$work_directory/renamed" "$binary"
    fi
    "$patchelf" "${replace_options[@]}" "$binary"
done

# get_record_field NAME: prints a string field of the conda-meta file `record`.
get_record_field() {
    sed -n "s/^ *\"$1\": \"\(.*\)\",*$/\1/p" "$record" | head -n 1
}

{
    echo 'lib/rtlens holds files of these conda-forge packages. Each recipe names its source.'
    grep -lF -f "$work_directory/copied" "$environment"/conda-meta/*.json | while read -r record; do
        package=$(basename "$record" .json)
        printf '%s\t%s\n' "$package" "$(get_record_field license)"
        package_licenses=$(get_record_field extracted_package_dir)/info/licenses
        if [ -d "$package_licenses" ]; then
            cp -RLT "$package_licenses" "$license_directory/$package"
        fi
        # GCC's packages install their licenses in the environment instead.
        sed -n 's,^ *"\(share/licenses/[^"]*\)".*,\1,p' "$record" | while read -r license_file; do
            install -D -m 644 -t "$license_directory/$package" "$environment/$license_file"
        done
    done
} >"$license_directory/packages.txt"
