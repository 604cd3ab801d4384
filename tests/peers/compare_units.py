"""Checks that `rtlens blocks` equals slang's parse of the same files as one compilation unit.

    python tests/peers/compare_units.py build/rtlens -D MACRO... [-I DIRECTORY]... FILE...

Prints a Markdown row, and exits with 1 if either side has a block that the other lacks.
"""

import argparse
import json
import os
import subprocess
import sys
from typing import Any

import pyslang
from compare_blocks import KINDS, is_block
from pyslang.syntax import SyntaxTree

BlockKey = tuple[str, str, int]  # real path, kind and first line


def list_slang_blocks(options: argparse.Namespace) -> set[BlockKey]:
    preprocessor = pyslang.parsing.PreprocessorOptions()
    preprocessor.additionalIncludePaths = options.include_directories
    preprocessor.predefines = options.defines
    sources = pyslang.SourceManager()
    tree = SyntaxTree.fromFiles(options.files, sources, pyslang.Bag([preprocessor]))
    blocks = set()

    def add_block(node: Any) -> None:
        if is_block(node):
            start = sources.getFullyExpandedLoc(node.getFirstToken().location)
            path = os.path.realpath(sources.getFullPath(start.buffer))
            blocks.add((path, KINDS[node.kind], sources.getLineNumber(start)))

    tree.root.visit(lookup_table=dict.fromkeys(KINDS, add_block))
    return blocks


def list_rtlens_blocks(options: argparse.Namespace) -> set[BlockKey]:
    command = [options.rtlens, "blocks", "--kinds", ",".join(set(KINDS.values()))]
    command += [f"--define={define}" for define in options.defines]
    command += [f"--include-dir={directory}" for directory in options.include_directories]
    output = subprocess.check_output(command + options.files, text=True)
    return {
        (os.path.realpath(block["file"]), block["kind"], block["first_line"])
        for block in map(json.loads, output.splitlines())
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rtlens")
    parser.add_argument("-D", dest="defines", action="append", required=True)
    parser.add_argument("-I", dest="include_directories", action="append", default=[])
    parser.add_argument("files", nargs="+")
    options = parser.parse_intermixed_args()
    expected, actual = list_slang_blocks(options), list_rtlens_blocks(options)
    for block in sorted(expected ^ actual):
        path, kind, line = block
        difference = "missing" if block in expected else "extra"
        print(f"{path}:{line}: {kind} is {difference}", file=sys.stderr)
    counts = map(len, [options.files, expected, expected - actual, actual - expected])
    print("| Files | slang's blocks | Missing | Extra |\n|--:|--:|--:|--:|")
    print("|", " | ".join(f"{count:,}" for count in counts), "|")
    sys.exit(expected != actual)


if __name__ == "__main__":
    main()
