#!/bin/sh
# Times startup, `blocks`, `graph`, and `locate` with an empty index, a warm one and one edited
# file, on the rtl/ directories of a chip and on ten modified copies. Prints a Markdown table.
# usage: [RTLENS=PROGRAM] [COPIES='1 10'] frontend.sh CHECKOUT [ARGUMENT...]
# ARGUMENTs are passed to `rtlens locate` (default: --model=lite). Uses a temporary cache.
set -eu
rtlens=${RTLENS:-$(dirname "$0")/../build/rtlens}
checkout=$1
shift
[ $# -gt 0 ] || set -- --model=lite
work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT
export RTLENS_CACHE="$work_directory/cache"
request='Raise an interrupt when the receive FIFO overflows'

# add_copy N: renames its registers, so that the copies share no cache entries.
add_copy() {
    mkdir -p "$work_directory/chip/$1"
    (cd "$checkout" && find . -path '*/rtl/*' -type f \( -name '*.sv*' -o -name '*.v' \) -print0 |
        tar -c --null -T -) | tar -x -C "$work_directory/chip/$1"
    find "$work_directory/chip/$1" -type f -exec sed -i -e "s/_q\b/_$1_q/g" -e "\$a// $1" {} +
}

# measure_command NAME ARGUMENT...
measure_command() {
    name=$1
    shift
    if ! env time -o "$work_directory/time" -f '%e %U %S %M' \
        "$rtlens" "$@" >/dev/null 2>"$work_directory/log"; then
        cat "$work_directory/log" >&2
        exit 1
    fi
    awk -v start="| $name | $size_mb |" \
        '{ printf "%s %.2f | %.2f | %.0f |\n", start, $1, $2 + $3, $4 / 1024 }' \
        "$work_directory/time"
}

echo '| Job | MB of RTL | Seconds | CPU seconds | Peak MB |'
echo '|---|--:|--:|--:|--:|'
size_mb=0
measure_command 'Start-up' --version
copy_count=0
for target_count in ${COPIES:-1 10}; do
    while [ "$copy_count" -lt "$target_count" ]; do
        copy_count=$((copy_count + 1))
        add_copy "$copy_count"
    done
    size_mb=$(du -s --apparent-size --block-size=1MB "$work_directory/chip" | cut -f 1)
    rm -rf "$RTLENS_CACHE"
    measure_command 'blocks' blocks "$work_directory/chip"
    measure_command 'graph' graph "$work_directory/chip"
    measure_command 'locate, first' locate "$@" "$request" "$work_directory/chip"
    measure_command 'locate, warm' locate "$@" "$request" "$work_directory/chip"
    top_file=$("$rtlens" locate "$@" --top 1 "$request" "$work_directory/chip" 2>/dev/null |
        sed 's/:.*//; q')
    sed -i "s/^endmodule/assign edited_$target_count = 0; &/" "$top_file"
    measure_command 'locate, one file edited' locate "$@" "$request" "$work_directory/chip"
done
