"""Measures `rtlens trace` against a bit-level netlist of slang's elaborated design.

    python tests/peers/compare_trace.py build/rtlens --top uart --top hmac -I DIR PATH...

Signals are drawn at random from all instances, except for clocks and resets. Each is traced to its
drivers and to its loads. The answer is the set of assignments, each in its instance, within a given
number of assignments from the signal. Both sides define SYNTHESIS and leave out clocks and resets.
Prints a Markdown table of the recall and precision over all queries.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from compare_graph import (
    SIGNAL_KINDS,
    Accesses,
    BitRange,
    Netlist,
    Wire,
    elaborate_top,
    get_full_range,
    parse_files,
)
from pyslang.ast import ExpressionKind, StatementKind, SymbolKind

Assignment = tuple[str, str, int]  # instance path, file, line
DEPTHS = (1, 3)
CLOCK_OR_RESET = re.compile(r"(^|_)a?(clk|clock|rst|reset)n?(_|$)", re.IGNORECASE)


class Dependency(NamedTuple):
    near: BitRange
    far: BitRange | None
    bitwise: bool
    assignment: Assignment | None  # None for a port


class StatementNetlist(Netlist):
    def __init__(self, sources: Any, top: Any) -> None:
        self.path = [top.name]
        self.signals: dict[str, list[BitRange]] = defaultdict(list)  # by name in rtlens
        self.dependencies: dict[tuple[str, str], list[Dependency]] = defaultdict(list)
        super().__init__(sources, top)

    def add_dependency(self, wire: Wire, assignment: Assignment | None) -> None:
        source, target, bitwise = wire
        bitwise = bitwise and source.high - source.low == target.high - target.low
        self.dependencies["loads", source.signal].append(
            Dependency(source, target, bitwise, assignment)
        )
        self.dependencies["drivers", target.signal].append(
            Dependency(target, source, bitwise, assignment)
        )

    def add_wire(self, source: BitRange, target: BitRange, bitwise: bool) -> None:
        self.add_dependency(Wire(source, target, bitwise), None)

    def generate_wires(self, owner: Any, expression: Any, port_bits: BitRange) -> Iterator[Wire]:
        """Also keeps bits apart through ?: and through the patterns of packed types."""
        if expression.kind == ExpressionKind.ConditionalOp:
            for bits in Accesses(owner, *(item.expr for item in expression.conditions)).reads:
                yield Wire(bits, port_bits, False)
            yield from self.generate_wires(owner, expression.left, port_bits)
            yield from self.generate_wires(owner, expression.right, port_bits)
        elif expression.kind.name.endswith("AssignmentPattern") and expression.type.isStruct:
            high = port_bits.high
            for element in expression.elements:
                low = high - element.type.selectableWidth + 1
                yield from self.generate_wires(
                    owner, element, BitRange(port_bits.signal, low, high)
                )
                high = low - 1
        else:
            yield from super().generate_wires(owner, expression, port_bits)

    def add_assignment(
        self, owner: Any, syntax: Any, targets: list[BitRange], value: Any, reads: list[BitRange]
    ) -> None:
        file, line = self.get_location(syntax)
        assignment = (".".join(self.path), file, line)
        for target in targets:
            self.dependencies["drivers", target.signal].append(
                Dependency(target, None, False, assignment)
            )
            for bits in reads:
                self.add_dependency(Wire(bits, target, False), assignment)
            for wire in self.generate_wires(owner, value, target) if value else []:
                self.add_dependency(wire, assignment)

    def add_expression(self, owner: Any, expression: Any, guards: list[BitRange]) -> None:
        accesses = Accesses(owner)
        value = None
        if expression.kind == ExpressionKind.Assignment and not expression.isCompound:
            accesses.add_access(accesses.writes, expression.left)
            if len(accesses.writes) == 1 and expression.left.type.selectableWidth == (
                accesses.writes[0].high - accesses.writes[0].low + 1
            ):
                value = expression.right
            else:
                expression.right.visit(accesses.visit)
        elif expression.kind == ExpressionKind.UnaryOp:  # ++ or --
            accesses.add_access(accesses.writes, expression.operand)
            accesses.reads += accesses.writes
        else:
            expression.visit(accesses.visit)
        self.add_assignment(
            owner, expression.syntax, accesses.writes, value, guards + accesses.reads
        )

    def add_statement(self, owner: Any, statement: Any, guards: list[BitRange]) -> None:
        def read_conditions(*expressions: Any) -> list[BitRange]:
            return guards + Accesses(owner, *filter(None, expressions)).reads

        kind = statement.kind if statement else None
        if kind == StatementKind.ExpressionStatement:
            self.add_expression(owner, statement.expr, guards)
        elif kind == StatementKind.VariableDeclaration and statement.symbol.initializer:
            symbol = statement.symbol
            if symbol.syntax.parent.kind.name != "ForVariableDeclaration":
                targets = [get_full_range(symbol)]
                self.add_assignment(owner, symbol.syntax, targets, symbol.initializer, guards)
        elif kind == StatementKind.List:
            for item in statement.list:
                self.add_statement(owner, item, guards)
        elif kind == StatementKind.Conditional:
            reads = read_conditions(*(item.expr for item in statement.conditions))
            self.add_statement(owner, statement.ifTrue, reads)
            self.add_statement(owner, statement.ifFalse, reads)
        elif kind == StatementKind.Case:
            # An item also depends on the labels before it, unless the case is unique.
            earlier = read_conditions(statement.expr)
            for item in statement.items:
                own = read_conditions(statement.expr, *item.expressions)
                earlier = list(dict.fromkeys(earlier + own))
                is_unique = statement.check.name.startswith("Unique")
                self.add_statement(owner, item.stmt, own if is_unique else earlier)
            self.add_statement(owner, statement.defaultCase, earlier)
        elif kind == StatementKind.Timed:
            self.add_statement(owner, statement.stmt, guards)
        elif hasattr(statement, "body"):  # a block or a loop
            bounds = (getattr(statement, name, None) for name in ("stopExpr", "cond", "count"))
            self.add_statement(owner, statement.body, read_conditions(*bounds))

    def add_member(self, member: Any) -> None:
        if member.kind in SIGNAL_KINDS and not CLOCK_OR_RESET.search(member.name):
            self.signals[".".join([*self.path, member.name])].append(get_full_range(member))
        if member.kind == SymbolKind.ContinuousAssign:
            self.add_expression(member, member.assignment, [])
        elif member.kind == SymbolKind.ProceduralBlock:
            if member.procedureKind.name.startswith("Always"):
                self.add_statement(member, member.body, [])
        elif member.kind == SymbolKind.Net and member.initializer:
            targets = [get_full_range(member)]
            self.add_assignment(member, member.syntax, targets, member.initializer, [])
        else:
            super().add_member(member)

    def add_instance(self, instance: Any) -> None:
        self.path.append(instance.name or instance.arrayName)
        super().add_instance(instance)
        self.path.pop()

    def trace_signal(self, name: str, direction: str) -> dict[Assignment, int]:
        """Returns the least depth of each assignment."""
        depths: dict[Assignment, int] = {}
        visited: set[BitRange] = set()
        pending = list(self.signals[name])
        for depth in range(1, max(DEPTHS) + 1):
            deeper: list[BitRange] = []
            while pending:
                bits = pending.pop()
                if bits in visited:
                    continue
                visited.add(bits)
                for near, far, bitwise, assignment in self.dependencies[direction, bits.signal]:
                    if overlap := bits.intersect(near):
                        if assignment:
                            depths.setdefault(assignment, depth)
                        if far and bitwise:
                            shift = far.low - near.low
                            far = BitRange(far.signal, overlap.low + shift, overlap.high + shift)
                        if far and not is_reset(far if direction == "drivers" else near):
                            (deeper if assignment else pending).append(far)
            pending = deeper
        return depths


def is_reset(bits: BitRange) -> bool:
    name = bits.signal.rpartition(".")[2].partition("@")[0]
    return bool(re.fullmatch(r"(i_)?(rst|reset)(_?n?i?|_\w+_ni)", name))


def run_trace(command: list[str], name: str, direction: str) -> dict[Assignment, int]:
    command = [*command, name, f"--direction={direction}", f"--depth={max(DEPTHS)}"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stderr.splitlines()[-1], file=sys.stderr)
    depths: dict[Assignment, int] = {}
    top = name.partition(".")[0]
    for step in map(json.loads, result.stdout.splitlines()):
        block = step.get("from" if direction == "drivers" else "to")
        if block and block["kind"] not in ("instance", "port", "declaration"):
            # The files may have a module that instantiates the top, under the same name.
            instance = re.sub(rf"^\w+\.(?={top}(\.|$))", "", step["instance"])
            key = (instance, step["file"], step["line"])
            depths[key] = min(depths.get(key, step["depth"]), step["depth"])
    return depths


def measure_top(netlist: StatementNetlist, command: list[str], options: argparse.Namespace) -> str:
    """Returns the table's cells."""
    names = random.Random(0).sample(
        sorted(netlist.signals), min(options.signals, len(netlist.signals))
    )
    counts = {depth: [0, 0, 0] for depth in DEPTHS}  # slang's, ours, in both
    for name in names:
        for direction in ("drivers", "loads"):
            answers = netlist.trace_signal(name, direction), run_trace(command, name, direction)
            for depth, count in counts.items():
                expected, actual = ({a for a, d in item.items() if d <= depth} for item in answers)
                for i, assignments in enumerate((expected, actual, expected & actual)):
                    count[i] += len(assignments)
                for item in sorted(expected ^ actual) if depth == options.show else []:
                    mismatch_kind = "extra" if item in actual else "missing"
                    print(direction, name, mismatch_kind, *item, file=sys.stderr)
    cells = (f"{a:,} | {both / a:.3f} | {both / b:.3f}" for a, b, both in counts.values())
    return " | ".join(cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rtlens")
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--top", action="append", required=True)
    parser.add_argument("-I", dest="includes", action="append", default=[])
    parser.add_argument("--signals", type=int, default=50, help="signals to draw from each top")
    parser.add_argument("--show", type=int, metavar="DEPTH", help="list mismatches on stderr")
    parser.add_argument(
        "--wrap", action="store_true", help="instantiate each top, which fixes its parameters"
    )
    options = parser.parse_args()
    sources, trees = parse_files(options.paths, options.includes)
    # The name is the first operand, so the files go into a list.
    command = [options.rtlens, "trace", "--format=json", "-DSYNTHESIS"]
    command += [f"--include-dir={os.path.realpath(directory)}" for directory in options.includes]
    print("| Top |", *(f"Assignments at depth {depth} | Recall | Precision |" for depth in DEPTHS))
    print("|---|" + "--:|" * 3 * len(DEPTHS))
    with tempfile.TemporaryDirectory() as directory:
        file_list, wrapper = Path(directory, "files.f"), Path(directory, "wrapper.sv")
        file_list.write_text("".join(f'"{path}"\n' for path in [*trees, wrapper]))
        command += ["-f", str(file_list)]
        for top in options.top:
            instance = f"{top} {top}();" if options.wrap else ""
            wrapper.write_text(f"module wrapper; {instance} endmodule\n")
            compilation = elaborate_top(trees, top)
            netlist = StatementNetlist(sources, compilation.getRoot().topInstances[0])
            print(f"| {top} | {measure_top(netlist, command, options)} |")


if __name__ == "__main__":
    main()
