"""Checks that `rtlens blocks` lists every block that slang's own preprocessor and parser find.

    python tests/peers/compare_blocks.py build/rtlens DIRECTORY...

slang parses each file separately, with no macros and the tree's directories as its include path.
Prints a Markdown table, and exits with 1 if a block is missing from a file with no reported gap.
"""

import argparse
import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import pyslang
from pyslang.syntax import SyntaxKind, SyntaxTree

EXTENSIONS = {".sv", ".svh", ".v", ".vh"}
KINDS = {
    SyntaxKind.ContinuousAssign: "assign",
    SyntaxKind.AlwaysBlock: "always",
    SyntaxKind.AlwaysFFBlock: "always_ff",
    SyntaxKind.AlwaysCombBlock: "always_comb",
    SyntaxKind.AlwaysLatchBlock: "always_latch",
    SyntaxKind.NetDeclaration: "net_assign",
    SyntaxKind.HierarchyInstantiation: "instance",
    SyntaxKind.PrimitiveInstantiation: "instance",
    SyntaxKind.FunctionDeclaration: "function",
    SyntaxKind.TaskDeclaration: "function",
    SyntaxKind.ParameterDeclaration: "parameter",
    SyntaxKind.TypeParameterDeclaration: "parameter",
    SyntaxKind.TypedefDeclaration: "typedef",
}
# Nodes nested inside these kinds are not separate blocks.
OPAQUE_KINDS = {
    *KINDS,
    SyntaxKind.ClassDeclaration,
    SyntaxKind.InitialBlock,
    SyntaxKind.FinalBlock,
    SyntaxKind.BindDirective,
}


def is_block(node: Any) -> bool:
    if node.kind == SyntaxKind.NetDeclaration and not any(
        getattr(declarator, "initializer", None) for declarator in node.declarators
    ):
        return False
    while (node := node.parent) is not None:
        if node.kind in OPAQUE_KINDS:
            return False
    return True


def find_slang_blocks(path: Path, include_directories: list[Path]) -> set[tuple[str, int]]:
    """Returns the kind and first line of each block in `path`, including macro expansions."""
    options = pyslang.parsing.PreprocessorOptions()
    options.additionalIncludePaths = sorted(
        include_directories,
        key=lambda directory: -len(os.path.commonprefix([str(directory), str(path)])),
    )
    sources = pyslang.SourceManager()
    tree = SyntaxTree.fromFile(str(path), sources, pyslang.Bag([options]))
    blocks = set()

    def add_block(node: Any) -> None:
        end = sources.getFullyExpandedLoc(node.getLastToken().location)
        if is_block(node) and not sources.isIncludedFileLoc(end):
            start = sources.getFullyExpandedLoc(node.getFirstToken().location)
            if start.buffer == end.buffer:
                blocks.add((KINDS[node.kind], sources.getLineNumber(start)))

    tree.root.visit(lookup_table=dict.fromkeys(KINDS, add_block))
    return blocks


def list_unread_files(rtlens: str, root: Path) -> set[str]:
    """Returns the files with a gap that can hide blocks. Only JSON reports list every gap."""
    command = [rtlens, "scan", "--format", "json", str(root)]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=True)
    gaps = json.loads(result.stdout)["unread"]
    return {gap["file"] for gap in gaps if gap["cause"] not in {"missing-module", "netlist"}}


def compare_tree(rtlens: str, root: Path) -> int:
    """Prints the row for `root`; returns the number of blocks missing without a warning."""
    command = [rtlens, "blocks", "--kinds", ",".join(set(KINDS.values())), str(root)]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=True)
    rtlens_ranges = defaultdict(list)
    for block in map(json.loads, result.stdout.splitlines()):
        rtlens_ranges[block["file"], block["kind"]].append(
            (block["first_line"], block["last_line"])
        )
    warned_files = list_unread_files(rtlens, root)

    files = sorted(
        p for p in root.rglob("*") if p.suffix.lower() in EXTENSIONS and not p.is_symlink()
    )
    headers = [path for path in files if path.suffix.lower().endswith("h")]
    include_directories = sorted({directory for path in headers for directory in path.parents[:2]})
    slang_count = warned_count = silent_count = 0
    for path in files:
        for kind, line in sorted(find_slang_blocks(path, include_directories)):
            slang_count += 1
            if not any(first <= line <= last for first, last in rtlens_ranges[str(path), kind]):
                warned_count += str(path) in warned_files
                silent_count += str(path) not in warned_files
                print(f"{path}:{line}: {kind} is missing", file=sys.stderr)
    rtlens_count = sum(map(len, rtlens_ranges.values()))
    counts = (len(files), slang_count, rtlens_count, warned_count, silent_count)
    print(f"| {root.name} | {' | '.join(map('{:,}'.format, counts))} |")
    return silent_count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rtlens")
    parser.add_argument("roots", nargs="+", type=Path)
    options = parser.parse_args()
    print("| Tree | Files | slang's blocks | Ours | Missing, with a warning | With none |")
    print("|---|--:|--:|--:|--:|--:|")
    sys.exit(sum(compare_tree(options.rtlens, root) for root in options.roots) > 0)


if __name__ == "__main__":
    main()
