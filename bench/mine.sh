#!/bin/sh
# Times `rtlens mine` on a synthetic history and on one ten times as long. Prints a Markdown table.
# usage: [RTLENS=PROGRAM] mine.sh [COMMITS [ARGUMENT...]]
# The shorter history has COMMITS commits (default 2000, about as many as OpenTitan keeps). Each
# changes one block, in one of 20 IPs of 300 blocks. ARGUMENTs are passed to `rtlens mine`.
set -eu
rtlens=${RTLENS:-$(dirname "$0")/../build/rtlens}
commits=${1:-2000}
[ $# -eq 0 ] || shift
work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT

# generate_history COMMITS: prints a git fast-import stream.
generate_history() {
    awk -v commits="$1" '
    function emit_commit(number, message) {
        printf "commit refs/heads/main\ncommitter bench <bench@example.invalid> %d +0000\n", 1e9 + number
        printf "data <<END\n%s\nEND\n", message
    }
    function emit_file(ip, file,    stage) {
        printf "M 644 inline ip%d/rtl/unit%d.sv\ndata <<END\n", ip, file
        printf "module unit%d_%d(input clk, rst_n, input [31:0] q0);\n", ip, file
        for (stage = 1; stage <= 15; stage++) {
            printf "  logic [31:0] d%d, q%d;\n", stage, stage
            printf "  assign d%d = q%d > %d ? q%d ^ q0 : q0;\n", stage, stage - 1, limit[ip, file, stage], stage
            printf "  always_ff @(posedge clk or negedge rst_n)\n"
            printf "    if (!rst_n) q%d <= 0;\n    else q%d <= d%d;\n", stage, stage, stage
        }
        print "endmodule\nEND"
    }
    BEGIN {
        emit_commit(0, "Add the design")
        for (i = 0; i < 200; i++) emit_file(i % 20, int(i / 20))
        for (i = 1; i <= commits; i++) {
            ip = i % 20; file = int(i / 20) % 10; stage = 1 + int(i / 200) % 15
            limit[ip, file, stage] = i
            emit_commit(i, "Raise the limit of stage " stage " in unit " file " to " i)
            emit_file(ip, file)
        }
    }'
}

echo '| Commits | Seconds | CPU seconds | Peak MB | Dataset MB |'
echo '|--:|--:|--:|--:|--:|'
for count in "$commits" $((10 * commits)); do
    git init --quiet --bare --initial-branch=main "$work_directory/$count.git"
    generate_history "$count" | git -C "$work_directory/$count.git" fast-import --quiet
    if ! env time -o "$work_directory/time" -f '%e %U %S %M' \
        "$rtlens" mine "$work_directory/$count.git" --out "$work_directory/$count" "$@" \
        2>"$work_directory/log"; then
        cat "$work_directory/log" >&2
        exit 1
    fi
    awk -v count="$count" -v size="$(du -sk "$work_directory/$count" | cut -f 1)" \
        '{ printf "| %d | %.1f | %.1f | %.0f | %.0f |\n", count, $1, $2 + $3, $4 / 1024, size / 1024 }' \
        "$work_directory/time"
done
