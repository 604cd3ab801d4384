"""Turns the lines that `diff_sites validation` prints, on stdin, into a Markdown table."""

import json
import random
import sys
from statistics import mean
from typing import Any

METHODS = ("ranker", "distance", "identifiers")


def format_row(name: str, cases: list[dict[str, Any]]) -> str:
    cells = [
        f"{mean(case[method] for case in cases):.3f} / "
        f"{mean(case[method] >= 0.1 for case in cases):.2f}"
        for method in METHODS
    ]
    baseline = max(METHODS[1:], key=lambda method: sum(case[method] for case in cases))
    gains = [case["ranker"] - case[baseline] for case in cases]
    generator = random.Random(0)
    means = sorted(sum(generator.choices(gains, k=len(gains))) / len(gains) for _ in range(1000))
    interval = f"{mean(gains):+.3f} [{means[25]:+.3f}, {means[974]:+.3f}]"
    return f"| {name} | {len(cases):,} | {' | '.join(cells)} | {interval} |"


def main() -> None:
    cases = [json.loads(line) for line in sys.stdin]
    print("| MRR / hit@10 | Commits | `--diff` | Distance | Shared identifiers | MRR gain |")
    print("|---|--:|--:|--:|--:|--:|")
    for project in sorted({case["project"] for case in cases}):
        print(format_row(project, [case for case in cases if case["project"] == project]))
    print(format_row("All", cases))
    print(format_row("Hidden in another file", [case for case in cases if case["other_file"]]))


if __name__ == "__main__":
    main()
