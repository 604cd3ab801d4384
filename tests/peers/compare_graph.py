"""Measures the edges of `rtlens graph` against a netlist of slang's elaborated design.

    python tests/peers/compare_graph.py build/rtlens --top uart --top hmac -I DIR PATH...

The reference has every instance and generate block with its actual parameters, at bit level.
A block depends on another if it reads a bit that the other writes, through any ports, `wire x =`
and functions. Copies of one source block then count as one, and edges as distinct pairs of blocks.
Both sides define SYNTHESIS. Blocks that elaboration drops are excluded. Prints a Markdown table,
whose last column is the precision among blocks outside generate constructs.
"""

import argparse
import json
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pyslang
from pyslang import ast
from pyslang.ast import ArgumentDirection, ExpressionKind, SymbolKind, VisitAction

Location = tuple[str, int]
Edge = tuple[Location, Location]
SIGNAL_KINDS = {SymbolKind.Net, SymbolKind.Variable}
PATH_KINDS = {
    ExpressionKind.NamedValue,
    ExpressionKind.HierarchicalValue,
    ExpressionKind.ElementSelect,
    ExpressionKind.RangeSelect,
    ExpressionKind.MemberAccess,
}


class BitRange(NamedTuple):
    signal: str
    low: int
    high: int

    def intersect(self, other: "BitRange") -> "BitRange | None":
        low, high = max(self.low, other.low), min(self.high, other.high)
        return BitRange(self.signal, low, high) if low <= high else None


class Wire(NamedTuple):
    source: BitRange
    target: BitRange
    bitwise: bool  # otherwise any bit of the source affects all of the target


def get_unique_name(symbol: Any) -> str:
    """Returns path@offset, since the variables of unnamed blocks can share a path."""
    return f"{symbol.hierarchicalPath}@{symbol.location.offset}"


def get_full_range(symbol: Any) -> BitRange:
    return BitRange(get_unique_name(symbol), 0, symbol.type.selectableWidth - 1)


class Accesses:
    """The bits that the statements or expressions `nodes` read and write."""

    def __init__(self, owner: Any, *nodes: Any) -> None:
        self.context = ast.EvalContext(owner)
        self.reads: list[BitRange] = []
        self.writes: list[BitRange] = []
        self.called_functions: set[str] = set()
        for node in nodes:
            node.visit(self.visit)

    def resolve_bits(self, expression: Any) -> BitRange | None:
        """Returns the bits of the longest static prefix of `expression`."""
        path = ast.ValuePath(expression, self.context)
        if path.rootSymbol is None or path.rootSymbol.kind not in SIGNAL_KINDS:
            return None
        name = get_unique_name(path.rootSymbol)
        is_local = any(name.startswith(f"{function}.") for function in self.called_functions)
        return None if is_local else BitRange(name, *path.lspBounds)

    def add_access(self, accesses: list[BitRange], expression: Any) -> None:
        if expression.kind == ExpressionKind.Concatenation:
            for operand in expression.operands:
                self.add_access(accesses, operand)
            return
        if bits := self.resolve_bits(expression):
            accesses.append(bits)
        while expression.kind in PATH_KINDS and hasattr(expression, "value"):
            for name in ("selector", "left", "right"):
                if hasattr(expression, name):
                    getattr(expression, name).visit(self.visit)
            expression = expression.value
        if expression.kind not in PATH_KINDS:
            first = len(self.reads)
            expression.visit(self.visit)
            if accesses is self.writes:  # a stream or a pattern, as a target
                self.writes += self.reads[first:]
                del self.reads[first:]

    def visit(self, node: Any) -> Any:
        if node.kind in PATH_KINDS:
            self.add_access(self.reads, node)
            return VisitAction.Skip
        if node.kind == ExpressionKind.Assignment:
            self.add_access(self.writes, node.left)
            node.right.visit(self.visit)
            if node.isCompound:
                self.add_access(self.reads, node.left)
            return VisitAction.Skip
        if node.kind == ExpressionKind.Call and not node.isSystemCall:
            if node.subroutine.hierarchicalPath not in self.called_functions:
                self.called_functions.add(node.subroutine.hierarchicalPath)
                node.subroutine.body.visit(self.visit)
        elif node.kind == ast.StatementKind.VariableDeclaration and node.symbol.initializer:
            node.symbol.initializer.visit(self.visit)
        return VisitAction.Advance


class Netlist:
    def __init__(self, sources: Any, top: Any) -> None:
        self.sources = sources
        self.blocks: set[Location] = set()
        self.generated: set[Location] = set()  # blocks in a generate construct
        self.drivers: list[tuple[Location, BitRange]] = []
        self.readers: dict[str, list[tuple[Location, BitRange]]] = defaultdict(list)
        self.wires: dict[str, list[Wire]] = defaultdict(list)
        self.add_scope(top.body)

    def get_location(self, syntax: Any) -> Location:
        source_location = self.sources.getFullyExpandedLoc(syntax.getFirstToken().location)
        return os.path.realpath(
            self.sources.getFullPath(source_location.buffer)
        ), self.sources.getLineNumber(source_location)

    def add_block(self, syntax: Any, accesses: Accesses) -> None:
        location = self.get_location(syntax)
        self.blocks.add(location)
        while (syntax := syntax.parent) is not None:
            if syntax.kind.name.endswith("Generate"):
                self.generated.add(location)
        self.drivers += [(location, bits) for bits in accesses.writes]
        for bits in accesses.reads:
            self.readers[bits.signal].append((location, bits))

    def add_wire(self, source: BitRange, target: BitRange, bitwise: bool) -> None:
        bitwise = bitwise and source.high - source.low == target.high - target.low
        self.wires[source.signal].append(Wire(source, target, bitwise))

    def generate_wires(self, owner: Any, expression: Any, port_bits: BitRange) -> Iterator[Wire]:
        """Yields the wires from a port connection `expression` to `port_bits`."""
        if expression.kind == ExpressionKind.Conversion:
            yield from self.generate_wires(owner, expression.operand, port_bits)
        elif expression.kind == ExpressionKind.Concatenation and expression.type.isIntegral:
            low = port_bits.low
            for operand in reversed(list(expression.operands)):
                high = low + operand.type.bitWidth - 1
                yield from self.generate_wires(
                    owner, operand, BitRange(port_bits.signal, low, high)
                )
                low = high + 1
        else:
            reads = Accesses(owner, expression).reads
            for bits in reads:
                yield Wire(bits, port_bits, len(reads) == 1 and expression.kind in PATH_KINDS)

    def add_instance(self, instance: Any) -> None:
        for connection in instance.portConnections:
            port, connected = connection.port, connection.expression
            if port.kind != SymbolKind.Port or connected is None:
                continue
            connected = connected.left if connected.kind == ExpressionKind.Assignment else connected
            for wire in self.generate_wires(
                instance, connected, get_full_range(port.internalSymbol)
            ):
                if port.direction != ArgumentDirection.Out:
                    self.add_wire(*wire)
                if port.direction != ArgumentDirection.In:
                    self.add_wire(wire.target, wire.source, wire.bitwise)
        self.add_scope(instance.body)

    def add_scope(self, scope: Any) -> None:
        for member in scope:
            self.add_member(member)

    def add_member(self, member: Any) -> None:
        if member.kind == SymbolKind.ContinuousAssign:
            self.add_block(member.syntax.parent, Accesses(member, member.assignment))
        elif member.kind == SymbolKind.ProceduralBlock:
            if member.procedureKind.name.startswith("Always"):
                self.add_block(member.syntax, Accesses(member, member.body))
        elif member.kind == SymbolKind.Net and member.initializer:
            for wire in self.generate_wires(member, member.initializer, get_full_range(member)):
                self.add_wire(*wire)
        elif member.kind == SymbolKind.Instance:
            self.add_instance(member)
        elif member.kind == SymbolKind.UninstantiatedDef:
            sys.exit(f"{member.hierarchicalPath}: no module {member.definitionName}")
        elif member.kind in (SymbolKind.GenerateBlockArray, SymbolKind.InstanceArray) or (
            member.kind == SymbolKind.GenerateBlock and not member.isUninstantiated
        ):
            self.add_scope(member)

    def find_readers(self, start: BitRange) -> Iterator[Location]:
        visited, pending = {start}, [start]
        while pending:
            bits = pending.pop()
            yield from (
                location for location, read in self.readers[bits.signal] if bits.intersect(read)
            )
            for source, target, bitwise in self.wires[bits.signal]:
                if overlap := bits.intersect(source):
                    shift = target.low - source.low
                    shifted = BitRange(target.signal, overlap.low + shift, overlap.high + shift)
                    successor = shifted if bitwise else target
                    if successor not in visited:
                        visited.add(successor)
                        pending.append(successor)

    def compute_edges(self) -> set[Edge]:
        pairs = {(a, b) for a, bits in set(self.drivers) for b in self.find_readers(bits)}
        return {(a, b) for a, b in pairs if a != b}


def read_rtlens_edges(command: list[str], blocks: set[Location]) -> set[Edge]:
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    pairs = (
        tuple((edge[end]["file"], edge[end]["first_line"]) for end in ("from", "to"))
        for edge in map(json.loads, output.splitlines())
    )
    return {(a, b) for a, b in pairs if a in blocks and b in blocks}


def parse_files(paths: list[Path], includes: list[str]) -> tuple[Any, dict[str, Any]]:
    """Returns the source manager and each file's tree. Skips repeated basenames."""
    options = pyslang.parsing.PreprocessorOptions()
    options.additionalIncludePaths = includes
    options.predefines = ["SYNTHESIS"]
    sources = pyslang.SourceManager()
    files: dict[str, str] = {}
    for path in paths:
        for file in sorted(path.glob("*.*v")) if path.is_dir() else [path]:
            files.setdefault(file.name, os.path.realpath(file))
    bag = pyslang.Bag([options])
    return sources, {f: pyslang.syntax.SyntaxTree.fromFile(f, sources, bag) for f in files.values()}


def elaborate_top(trees: dict[str, Any], top: str) -> Any:
    settings = ast.CompilationOptions()
    settings.topModules = {top}
    compilation = ast.Compilation(pyslang.Bag([settings]))
    for tree in trees.values():
        compilation.addSyntaxTree(tree)
    return compilation


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rtlens")
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--top", action="append", required=True)
    parser.add_argument("-I", dest="includes", action="append", default=[])
    parser.add_argument("--show", action="store_true", help="list mismatched edges on stderr")
    options = parser.parse_args()
    sources, trees = parse_files(options.paths, options.includes)
    print("| Top | Blocks | slang's edges | Ours | Recall | Precision | Outside generate |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for top in options.top:
        compilation = elaborate_top(trees, top)
        netlist = Netlist(sources, compilation.getRoot().topInstances[0])
        command = [options.rtlens, "graph", "-D", "SYNTHESIS", *trees]
        command += [
            f"--include-dir={os.path.realpath(directory)}" for directory in options.includes
        ]
        slang_edges, rtlens_edges = (
            netlist.compute_edges(),
            read_rtlens_edges(command, netlist.blocks),
        )
        match_count = len(slang_edges & rtlens_edges)
        non_generated = {pair for pair in rtlens_edges if netlist.generated.isdisjoint(pair)}
        print(
            f"| {top} | {len(netlist.blocks):,} | {len(slang_edges):,} | {len(rtlens_edges):,} "
            f"| {match_count / len(slang_edges):.3f} | {match_count / len(rtlens_edges):.3f} "
            f"| {len(non_generated & slang_edges) / len(non_generated):.3f} |"
        )
        for a, b in sorted(slang_edges ^ rtlens_edges) if options.show else []:
            mismatch_kind = "extra" if (a, b) in rtlens_edges else "missing"
            print(f"{top} {mismatch_kind} {a[0]}:{a[1]} {b[0]}:{b[1]}", file=sys.stderr)


if __name__ == "__main__":
    main()
