#!/usr/bin/env python3
"""Compares the flow classifier with scikit-learn's forest on the same split, from CSV to metrics.

Prints a Markdown table: the scores, or the time and peak memory. The peers run in separate
processes, because a child's peak memory starts from its parent's.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
PEER_COMMAND = [sys.executable, str(ROOT / "bench/flows_peer.py")]
FIRST_SEED = 36  # the default of `rtlens train`
WINDOW_SPLIT_COUNT = 10  # one split of rat-windows has only 180 test rows


@dataclass
class ProcessResult:
    results: Any
    seconds: float
    peak_mib: float


def measure_command(command: list[str]) -> ProcessResult:
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True)
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status != 0:
            log.seek(0)
            sys.exit(log.read())
    return ProcessResult(json.loads(output), seconds, usage.ru_maxrss / 1024)


def run_training(
    options: argparse.Namespace, output_directory: Path, overrides: list[str]
) -> ProcessResult:
    shutil.rmtree(output_directory, ignore_errors=True)
    config = str(ROOT / "configs/paper/flows.yaml")
    command = [
        options.rtlens,
        "train",
        config,
        "--format=json",
        f"out={output_directory}",
        "device=cpu",
    ]
    return measure_command(command + overrides)


def format_score_row(
    name: str, models: list[str], rtlens_results: list[Any], peer: list[Any]
) -> str:
    cells = [
        f"{statistics.mean(split[key] for split in side):.4f}"
        for key in ("accuracy", "auc", "brier")
        for side in (rtlens_results, peer)
    ]
    selected_models = ", ".join(f"`{model}`" for model in sorted(set(models)))
    return f"| `{name}` | {len(rtlens_results)} | {selected_models} | {' | '.join(cells)} |"


def compare_scores(
    options: argparse.Namespace,
    output_directory: Path,
    name: str,
    overrides: list[str],
    split_count: int,
) -> str:
    rtlens_results, peer_results = [], []
    for seed in range(FIRST_SEED, FIRST_SEED + split_count):
        rtlens_results.append(
            run_training(options, output_directory, [*overrides, f"seed={seed}"]).results
        )
        peer_results.append(
            measure_command([*PEER_COMMAND, "forest", str(output_directory)]).results
        )
    if options.results:
        directory = options.results / f"flows-{name}"
        directory.mkdir(parents=True, exist_ok=True)
        (directory / "results.json").write_text(
            json.dumps(rtlens_results[0], separators=(",", ":")) + "\n"
        )
    return format_score_row(
        name,
        [run["best"] for run in rtlens_results],
        [run["test"] for run in rtlens_results],
        peer_results,
    )


def measure_fastest(job: Callable[[], ProcessResult], repeats: int) -> ProcessResult:
    return min((job() for _ in range(repeats)), key=lambda result: result.seconds)


def compare_times(
    options: argparse.Namespace,
    output_directory: Path,
    name: str,
    overrides: list[str],
    repeats: int,
) -> list[str]:
    all_models = measure_fastest(
        partial(run_training, options, output_directory, overrides), repeats
    )
    peer = measure_fastest(
        partial(measure_command, [*PEER_COMMAND, "forest", str(output_directory)]), repeats
    )
    runs = {}
    # Matches the peer's workload: one model on all training rows, without model selection.
    single_model_overrides = [
        *overrides,
        f"features.top={len(all_models.results['features'])}",
        "split.validation=0",
    ]
    for model in dict.fromkeys([all_models.results["best"], "forest"]):
        job = partial(
            run_training, options, output_directory, [*single_model_overrides, f"models={model}"]
        )
        runs[f"`{model}` alone"] = measure_fastest(job, repeats)
    runs["All nine"] = all_models
    return [f"| `{name}` | The peer | {peer.seconds:.2f} | {peer.peak_mib:.0f} | | |"] + [
        f"| | {label} | {run.seconds:.2f} | {run.peak_mib:.0f} | {peer.seconds / run.seconds:.1f}x"
        f" | {peer.results['seconds'] / run.seconds:.1f}x |"
        for label, run in runs.items()
    ]


def list_datasets(options: argparse.Namespace, work_directory: Path) -> dict[str, list[str]]:
    """Returns the config overrides for each dataset, by name."""
    datasets = {}
    if options.rat:
        directory = options.rat / "Dataset"
        packets = directory / "Dataset 1/benign_trojan_18000_model_1_transformed.csv"
        datasets["rat-packets"] = [f"data={packets}"]
        datasets["rat-windows"] = [f"data={directory / 'Dataset 2'}", "label.column=folder"]
    if options.cic:
        flows = options.cic / "nids-daten/sampled_CICIDS2017_improved_rnd_5000"
        datasets["cicids2017"] = [f"data={flows}"]
    if options.large:
        subprocess.run([*PEER_COMMAND, "synthesise", str(work_directory / "large.csv")], check=True)
        datasets["synthetic"] = [f"data={work_directory / 'large.csv'}"]
    return datasets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["scores", "times"])
    parser.add_argument("--rtlens", default=str(ROOT / "build/rtlens"))
    parser.add_argument("--rat", type=Path, help="a checkout of wishihab/Android-RAT-Dataset")
    parser.add_argument("--cic", type=Path, help="a checkout of ScubaInstructor/fuh")
    parser.add_argument("--large", action="store_true", help="177,482 synthetic rows by 86 columns")
    parser.add_argument(
        "--repeats", type=int, default=3, help="times: report the fastest of REPEATS runs"
    )
    parser.add_argument("--results", type=Path, help="scores: output directory for results.json")
    options = parser.parse_args()
    if not (options.rat or options.cic or options.large):
        parser.error("at least one of --rat, --cic and --large is required")

    if options.table == "scores":
        print("| Data | Splits | Chosen | Accuracy | Peer's | AUC | Peer's | Brier | Peer's |")
        print("|---|--:|---|" + "--:|" * 6)
    else:
        print("| Data | Run | Seconds | MiB | Speed-up | Without the peer's imports |")
        print("|---|---|" + "--:|" * 4)
    with tempfile.TemporaryDirectory() as work_directory:
        output_directory = Path(work_directory) / "run"
        for name, overrides in list_datasets(options, Path(work_directory)).items():
            if options.table == "scores":
                split_count = WINDOW_SPLIT_COUNT if name == "rat-windows" else 1
                rows = [compare_scores(options, output_directory, name, overrides, split_count)]
            else:
                rows = compare_times(options, output_directory, name, overrides, options.repeats)
            print(*rows, sep="\n", flush=True)


if __name__ == "__main__":
    main()
