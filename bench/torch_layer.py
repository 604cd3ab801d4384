#!/usr/bin/env python3
"""Times rtlens.torch.GATv2Conv against the C layer, on the same graph and weights.

One call is a whole layer, forward and backward, as in `rtlens bench gatv2`. Rounds alternate
between the two, and each figure is a median over the rounds.
"""

import argparse
import json
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import torch
from peer_record import Record
from timing import run_command

from rtlens.torch import GATv2Conv, Graph

SIZES = {"median": (279, 18_607), "mean": (419, 173_633), "largest": (1_980, 1_682_282)}
HEAD_COUNT, SAMPLE_MS = 4, 10


def make_step(record: Record) -> Callable[[], None]:
    """Returns the step, after checking its outputs and gradients against the C layer's."""
    inputs = record.get_tensors("weight.input.")
    (node_count, width), (type_count, edge_dim) = inputs["x"].shape, inputs["types"].shape
    layer = GATv2Conv(width, width // HEAD_COUNT, HEAD_COUNT, edge_dim=edge_dim)
    layer.bias = None  # the C layer has none
    model = record.load_weights(
        torch.nn.ModuleDict({"layer": layer, "input": torch.nn.ParameterDict(inputs)})
    )
    x, type_attr, d_y = model.input["x"], model.input["types"], record.tensors["d_y"]
    edges = record.tensors["edges"].long()
    graph = Graph(edges[:, :2].T, node_count, edges[:, 2], type_count)
    y = layer(x, graph, type_attr)
    y.backward(d_y)
    record.check_tensor("y", y)
    record.check_gradients(model)

    def run_step() -> None:
        with record.autocast():
            y = layer(x, graph, type_attr)
        y.backward(d_y)

    return run_step


def capture_cuda_graph(run_step: Callable[[], None]) -> Callable[[], None]:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
        run_step()
    return graph.replay


def time_batches(record: Record, call: Callable[[], object], call_count: int) -> float:
    return record.time_call("", lambda: [call() for _ in range(call_count)]).ms / call_count


def time_size(options: argparse.Namespace, name: str, record_path: Path) -> None:
    node_count, edge_count = SIZES[name]
    command = [options.rtlens, "bench", "gatv2", f"--nodes={node_count}", f"--edges={edge_count}"]
    command += [f"--device={options.device}", f"--precision={options.precision}"]
    run_command([*command, "--repeats=1", f"--save={record_path}"])
    record = Record(record_path, options.device, options.precision)
    calls = {"eager": make_step(record)}
    calls["eager"]()
    if options.device == "cuda":
        calls["CUDA graph"] = capture_cuda_graph(calls["eager"])
    c_samples, samples = [], defaultdict(list)
    for _ in range(options.rounds):
        c_samples.append(json.loads(run_command([*command, "--repeats=3"]))["ms"])
        for mode, call in calls.items():
            samples[mode].append(time_batches(record, call, 1 + int(SAMPLE_MS / c_samples[0])))
    c_ms = statistics.median(c_samples)
    for mode in calls:
        ms = statistics.median(samples[mode])
        ratios = [c / python for c, python in zip(c_samples, samples[mode], strict=True)]
        speed = f"{statistics.median(ratios):.0%} ({min(ratios):.0%} to {max(ratios):.0%})"
        print(f"| {name} | {c_ms:.3f} | {mode}: {ms:.3f} | {speed} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rtlens", default="rtlens", help="the program")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--precision", choices=["fp32", "bf16"], default="fp32")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=["mean", "largest"])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if options.device == "cuda":
        torch.cuda.set_stream(torch.cuda.Stream())  # the default stream cannot be captured
    print("| Size | C, ms | PyTorch, ms | Relative speed |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as directory:
        for name in options.sizes:
            time_size(options, name, Path(directory) / "record.safetensors")


if __name__ == "__main__":
    main()
