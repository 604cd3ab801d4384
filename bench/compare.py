#!/usr/bin/env python3
"""Benchmarks rtlens against its peers and prints Markdown. `make bench` runs it.

Each peer receives the same inputs and weights as rtlens, and its outputs must match before it is
timed. The peers are listed in bench/requirements.txt.
"""

import argparse
import os
import sys
import tempfile
import time
import traceback
import warnings
from importlib import metadata
from pathlib import Path

from parts import GPU_PARTS, MINILM, MODERNBERT, PARTS, Bench, Row
from timing import run_command

BENCH_DIRECTORY = Path(__file__).resolve().parent

# Parts that are separate scripts and print their own tables. Those with an {opentitan} argument are
# skipped without --opentitan.
SCRIPTS = {
    "mine": ["mine.sh"],
    "frontend": ["frontend.sh", "{opentitan}"],
    "tokens": ["text.py", "{rtlens}", "{data}"],
    "flows": ["flows.py", "times", "--rtlens", "{rtlens}", "--large", "--repeats=1"],
}

PEERS = ["torch", "torch-geometric", "sentence-transformers", "transformers", "onnxruntime"]

# Without the first three, PyTorch spends up to three quarters of its time on page faults.
PEER_ENVIRONMENT = {
    "THP_MEM_ALLOC_ENABLE": "1",
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(4 << 30),
    "TRANSFORMERS_VERBOSITY": "error",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "parts",
        nargs="*",
        metavar="PART",
        help=f"any of {', '.join([*PARTS, *SCRIPTS])} (default: all except flows)",
    )
    add("--rtlens", type=Path, default=BENCH_DIRECTORY.parent / "build/rtlens")
    add("--device", choices=["cpu", "cuda"], default="cpu")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    add("--data", type=Path, default=os.environ.get("DATA"), help="dataset (default: the example)")
    add("--opentitan", type=Path, default=os.environ.get("OPENTITAN"), help="OpenTitan checkout")
    add("--model", default=MINILM, help="MiniLM model ID or path, or `random`")
    add("--modernbert", default=MODERNBERT, help="ModernBERT model ID or path")
    add("--alone", action="store_true", help="skip the peers")
    add("--eager", action="store_true", help="skip torch.compile")
    options = parser.parse_args()
    for name in set(options.parts) - {*PARTS, *SCRIPTS}:
        parser.error(f"unknown part '{name}'; expected one of {', '.join([*PARTS, *SCRIPTS])}")
    default_parts = [name for name in [*PARTS, *SCRIPTS] if name != "flows"]
    options.parts = options.parts or (GPU_PARTS if options.device == "cuda" else default_parts)
    options.rtlens = options.rtlens.resolve()
    return options


def format_installed_versions(names: list[str]) -> str:
    versions = {d.name.lower().replace("_", "-"): d.version for d in metadata.distributions()}
    return ", ".join(f"{name} {versions[name]}" for name in names if name in versions)


def print_row(row: Row) -> None:
    roofline_ratio = f"{row.rtlens_timing.ms / row.roofline_ms:.1f}x" if row.roofline_ms else ""
    peers = "<br>".join(f"{peer.name}: {peer}" for peer in row.peers)
    speedups = "<br>".join(f"{peer.ms / row.rtlens_timing.ms:.1f}x" for peer in row.peers)
    print(
        f"| {row.workload} | {row.rtlens_timing} | {roofline_ratio} | {peers} | {speedups} |",
        flush=True,
    )


def run_script(bench: Bench, name: str) -> None:
    options = bench.options
    script, *arguments = SCRIPTS[name]
    if "{opentitan}" in "".join(arguments) and not options.opentitan:
        print(f"\n`bench/{script}` was not run: it requires --opentitan.")
        return
    interpreter = [sys.executable] if script.endswith(".py") else []
    expanded_arguments = [argument.format(**vars(options)) for argument in arguments]
    output = run_command([*interpreter, BENCH_DIRECTORY / script, *expanded_arguments])
    print(f"\n### `bench/{script}`\n\n{output}", end="", flush=True)


def run_part(bench: Bench, name: str) -> bool:
    """Returns False and prints a FAILED row if the part `name` raises an exception."""
    start = time.monotonic()
    try:
        if name in SCRIPTS:
            run_script(bench, name)
        else:
            for row in PARTS[name](bench):
                print_row(row)
    except Exception as error:
        traceback.print_exc()
        print(f"| {name} | FAILED: {' '.join(str(error).split())[:200]} | | | |", flush=True)
        return False
    print(f"{name}: {time.monotonic() - start:.0f} s", file=sys.stderr)
    return True


def run_benchmarks(options: argparse.Namespace, work_directory: Path) -> bool:
    os.environ |= {"RTLENS": str(options.rtlens), "RTLENS_CACHE": str(work_directory / "cache")}
    if not options.data:
        options.data = work_directory / "data"
        run_command(
            [BENCH_DIRECTORY.parent / "examples/make-repository.sh", work_directory / "example"]
        )
        run_command([options.rtlens, "mine", work_directory / "example", "--out", options.data])
    bench = Bench(options, work_directory)
    rates = ", ".join(
        f"{rate / 1e6:,.0f} in {precision}" for precision, rate in bench.peak_rates.items()
    )
    print(f"{bench.gemm_results['fp32'][0]['device']}. Peak GEMM throughput, in GFLOP/s: {rates}.")
    print(
        "No peer was run." if options.alone else f"The peers: {format_installed_versions(PEERS)}."
    )
    print("\n| Work | rtlens, ms | Time / roofline | Peer, ms | Speed-up |\n|---|--:|--:|--:|--:|")
    parts = sorted(options.parts, key=lambda name: name in SCRIPTS)
    return all([run_part(bench, name) for name in parts])


def main() -> None:
    options = parse_options()
    required_environment = PEER_ENVIRONMENT | {"OMP_NUM_THREADS": str(options.threads)}
    if (
        not required_environment.items() <= os.environ.items()
    ):  # the allocator reads these at startup
        os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | required_environment)
    if not options.alone and not format_installed_versions(["torch"]):
        sys.exit("compare.py: install bench/requirements.txt, or pass --alone")
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as work_directory:
        sys.exit(0 if run_benchmarks(options, Path(work_directory)) else 1)


if __name__ == "__main__":
    main()
