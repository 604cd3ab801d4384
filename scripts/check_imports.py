#!/usr/bin/env python3
"""Checks that every #include follows the import direction of docs/architecture.md."""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

# What each component may import directly. It may also import whatever those may.
DEPENDENCIES = {
    "base": [],
    "net": ["base"],
    "kernels": ["base"],
    "runtime": ["kernels"],
    "rtl/design": ["base"],
    "rtl": ["rtl/design"],
    "datasets/shards": ["rtl/design"],
    "datasets/tabular": ["base"],
    "datasets": ["datasets/shards", "datasets/tabular", "net", "rtl"],
    "features": ["datasets/shards", "datasets/tabular"],
    "trojan": ["datasets"],
    "models": ["features", "net", "runtime"],
    "models/trojan": ["models", "trojan"],
    "trainer": ["models"],
    "trainer/trojan": ["trainer", "models/trojan"],
    "inference": ["models/trojan"],
    "reporting": ["trainer/trojan"],
    "sweep": ["trainer"],
    "bench": ["trainer"],
    "include": [],
    "examples": [],
    "api": ["include", "inference", "trainer/trojan"],
    "cli": ["api", "bench", "reporting", "sweep"],
    "tests": ["cli"],
}


def find_component(path: str) -> str:
    """Returns the innermost component that contains `path`, or "" if there is none."""
    names = [name for name in DEPENDENCIES if path.startswith(f"{name}/")]
    return max(names, key=len, default="")


def list_importable(component: str) -> set[str]:
    return {component}.union(*map(list_importable, DEPENDENCIES[component]))


def find_violations(path: str) -> Iterator[str]:
    component = find_component(path)
    if not component:
        yield f"{path}: its directory is not in DEPENDENCIES"
        return
    importable = list_importable(component)
    for line_number, line in enumerate(Path(path).read_text().splitlines(), 1):
        include = re.match(r'\s*#\s*include "(.*/.*)"', line)
        if include and find_component(include[1]) not in importable:
            yield f"{path}:{line_number}: {component} may not import {include[1]}"


def main() -> None:
    command = ["git", "ls-files", "-co", "--exclude-standard", "*.[ch]", "*.cu", "*.cuh", "*.cpp"]
    paths = subprocess.check_output(command, text=True).splitlines()
    violations = [violation for path in paths for violation in find_violations(path)]
    sys.exit("\n".join(violations) or 0)


if __name__ == "__main__":
    main()
