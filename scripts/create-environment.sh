#!/bin/sh
# Creates or updates a private conda-forge environment.
# usage: create-environment.sh FILE PREFIX
set -eu
file=$1
prefix=$2

if command -v micromamba >/dev/null; then
    exec micromamba create --yes --quiet --prefix "$prefix" --file "$file"
fi
for tool in mamba conda; do
    if command -v "$tool" >/dev/null; then
        rm -rf "$prefix"
        exec "$tool" env create --quiet --prefix "$prefix" --file "$file" </dev/null
    fi
done
echo "rtlens needs micromamba, mamba or conda; none needs root: https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2
exit 1
