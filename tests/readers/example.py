"""Helpers for the reader tests: running rtlens and mining the example."""

import subprocess
import sys
from pathlib import Path

SOURCE_DIRECTORY = Path(__file__).resolve().parents[2]
RTLENS = sys.argv[1]


def run_rtlens(*arguments: str | Path) -> str:
    return subprocess.run(
        [RTLENS, *arguments], check=True, stdout=subprocess.PIPE, encoding="utf-8"
    ).stdout


def mine_example(work_directory: Path) -> Path:
    subprocess.run(
        [SOURCE_DIRECTORY / "examples/make-repository.sh", work_directory / "soc"], check=True
    )
    run_rtlens("mine", work_directory / "soc", "--out", work_directory / "data")
    return work_directory / "data"
