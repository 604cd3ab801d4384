"""The parts of `make bench`. Each yields rows with the timings of rtlens and its peers."""

import argparse
import importlib
import json
import math
import os
import sys
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from timing import Timing, run_command, time_calls, time_command

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MODERNBERT = "ibm-granite/granite-embedding-small-english-r2"
REQUEST = "Clear the receive FIFO when a break condition is detected"


@dataclass
class Row:
    workload: str
    rtlens_timing: Timing
    roofline_ms: float | None = None
    peers: list[Timing] = field(default_factory=list)


def parse_timing(result: dict[str, Any]) -> Timing:
    return Timing("rtlens", result["ms"], result["min_ms"], result["max_ms"])


class Bench:
    def __init__(self, options: argparse.Namespace, work_directory: Path) -> None:
        self.options, self.work_directory = options, work_directory
        self.on_gpu = options.device == "cuda"
        self.precision = "bf16" if self.on_gpu else "fp32"
        self.record_path = work_directory / "record.safetensors"

    def run_op(self, op: str, *flags: str, precision: str = "", repeats: int = 5) -> list[dict]:
        command = [self.options.rtlens, "bench", op, f"--device={self.options.device}", *flags]
        command += [f"--precision={precision or self.precision}", f"--repeats={repeats}"]
        return [json.loads(line) for line in run_command(command).splitlines()]

    def run_model_op(
        self, op: str, *flags: str, precision: str = "", repeats: int = 3, model: str = ""
    ) -> dict[str, Any]:
        flags += (f"--data={self.options.data}", f"--model={model or self.options.model}")
        return self.run_op(op, *flags, precision=precision, repeats=15 if self.on_gpu else repeats)[
            0
        ]

    @cached_property
    def gemm_results(self) -> dict[str, list[dict]]:
        batch_flag = f"--sequences={512 if self.on_gpu else 8}"
        return {
            kind: self.run_op("matmul", batch_flag, precision=kind) for kind in ("fp32", "bf16")
        }

    @cached_property
    def peak_rates(self) -> dict[str, float]:
        """Peak GEMM throughput of this device by precision, in operations per millisecond."""
        rates: dict[str, float] = {}
        for precision, results in self.gemm_results.items():
            for result in results:
                kind = precision if result["op"] == "matmul" else "int8"
                rates[kind] = max(rates.get(kind, 0), count_operations(result) / result["min_ms"])
        return rates

    def time_peers(
        self, module: str, op: str, precision: str = "", use_compile: bool = True
    ) -> list[Timing]:
        """Calls `module`.time_`op`, which raises if its outputs differ from the latest record."""
        if self.options.alone:
            return []
        record = importlib.import_module("peer_record").Record(
            self.record_path, self.options.device, precision or self.precision
        )
        timings: list[Timing] = []
        try:
            peer = getattr(importlib.import_module(module), f"time_{op}")
            timings.extend(peer(record, use_compile and not self.options.eager))
        except ModuleNotFoundError as error:
            print(f"{op}: skipped a peer: {error}", file=sys.stderr)
        except Exception:
            if not timings:
                raise
            traceback.print_exc()  # the earlier peers' timings remain valid
            timings.append(Timing("The next peer FAILED", math.nan, math.nan, math.nan))
        return timings

    def make_row(self, workload: str, result: dict[str, Any], precision: str = "") -> Row:
        return Row(
            workload,
            parse_timing(result),
            count_operations(result) / self.peak_rates[precision or self.precision],
        )

    def get_save_flags(self) -> list[str]:
        return [] if self.options.alone else [f"--save={self.record_path}"]


def count_operations(result: dict[str, Any]) -> float:
    return result["gflops"] * result["ms"] * 1e6


def export_design_graph(bench: Bench, path: Path) -> list[str]:
    """Saves the DTG of the design at `path`; returns `rtlens bench gatv2` flags that load it."""
    import numpy
    from safetensors.numpy import save_file

    node_indices: dict[str, int] = {}
    type_indices: dict[str, int] = {}
    edges = []
    for line in run_command([bench.options.rtlens, "graph", "--format=json", path]).splitlines():
        edge = json.loads(line)
        endpoints = [
            node_indices.setdefault(str(edge[end]), len(node_indices)) for end in ("from", "to")
        ]
        edges.append(
            [
                *endpoints,
                type_indices.setdefault(edge["role"] + edge["timing"], len(type_indices)) % 16,
            ]
        )
    graph_path = bench.work_directory / "graph.safetensors"
    save_file({"edges": numpy.array(edges, numpy.float32)}, graph_path)
    return [f"--nodes={len(node_indices)}", f"--graph={graph_path}"]


def benchmark_graph(
    bench: Bench, name: str, flags: list[str], with_peers: bool = True
) -> Iterator[Row]:
    save_flags = bench.get_save_flags() if with_peers else []
    (result,) = bench.run_op("gatv2", *flags, *save_flags, repeats=9 if with_peers else 3)
    edge_operations = result["edge_operations"]
    roofline_ms = edge_operations / bench.peak_rates["fp32"]
    roofline_ms += (count_operations(result) - edge_operations) / bench.peak_rates[bench.precision]
    peers = bench.time_peers("peer_graphs", "gatv2") if with_peers else []
    size = f"{result['nodes']:,} nodes, {result['edges']:,} edges; {result['peak_mb']:,.0f} MB"
    yield Row(f"GATv2, {name} ({size})", parse_timing(result), roofline_ms, peers)
    yield Row(
        "The same, grouping the edges first",
        parse_timing(result["with_grouping"]),
        roofline_ms,
        peers,
    )


def benchmark_gatv2(bench: Bench) -> Iterator[Row]:
    def make_size_flags(node_count: int, edge_count: int) -> list[str]:
        return [f"--nodes={node_count}", f"--edges={edge_count}"]

    # The first three are from Table 8 of the RTLocating paper.
    yield from benchmark_graph(bench, "median", make_size_flags(279, 18_607))
    yield from benchmark_graph(bench, "mean", make_size_flags(419, 173_633))
    yield from benchmark_graph(bench, "largest", make_size_flags(1_980, 1_682_282))
    yield from benchmark_graph(
        bench, "skewed degrees", [*make_size_flags(1_980, 173_633), "--skewed"]
    )
    yield from benchmark_graph(
        bench, "1,000 tiny graphs", [*make_size_flags(16_000, 20_000), "--graphs=1000"]
    )
    if bench.options.opentitan:
        hardware_directory = bench.options.opentitan / "hw"
        yield from benchmark_graph(
            bench, "OTBN's DTG", export_design_graph(bench, hardware_directory / "ip/otbn")
        )
        yield from benchmark_graph(
            bench, "the DTG of all IPs", export_design_graph(bench, hardware_directory / "ip")
        )
    yield from benchmark_graph(
        bench, "ten times the largest", make_size_flags(19_800, 17_000_000), with_peers=False
    )


def benchmark_text(bench: Bench) -> Iterator[Row]:
    cpu_has_bf16 = "with bf16" in bench.gemm_results["bf16"][0]["device"]
    for precision in [bench.precision] + ["bf16"] * cpu_has_bf16:
        result = bench.run_model_op("text_step", *bench.get_save_flags(), precision=precision)
        row = bench.make_row(f"MiniLM fine-tuning step, 32 pairs, {precision}", result, precision)
        row.peers = bench.time_peers("peer_text", "text_step", precision, use_compile=False)
        row.peers += bench.time_peers("peer_packed", "text_step", precision)
        yield row


def benchmark_modernbert(bench: Bench) -> Iterator[Row]:
    result = bench.run_model_op(
        "text_step", *bench.get_save_flags(), model=bench.options.modernbert
    )
    row = bench.make_row(f"ModernBERT fine-tuning step, 32 pairs, {bench.precision}", result)
    row.peers = bench.time_peers("peer_modernbert", "text_step")
    yield row


def benchmark_inference(
    bench: Bench, op: str, workload: str, *flags: str, repeats: int
) -> Iterator[Row]:
    """Yields a row per precision, with sentence-transformers and the peers of that precision."""
    results = {
        "fp32": bench.run_model_op(
            op, *flags, *bench.get_save_flags(), precision="fp32", repeats=repeats
        )
    }
    peers = bench.time_peers("peer_text", op)
    if bench.on_gpu:
        results = {"bf16": bench.run_model_op(op, *flags)}
    else:
        results["int8"] = bench.run_model_op(op, *flags, "--int8", repeats=repeats)
    for precision, result in results.items():
        row = bench.make_row(f"{workload.format(**result)}, {precision}", result, precision)
        row.peers = [peer for peer in peers if "ONNX" not in peer.name or precision in peer.name]
        yield row


def benchmark_embed(bench: Bench) -> Iterator[Row]:
    steps = f"--steps={20 if bench.on_gpu else 1}"
    return benchmark_inference(bench, "embed", "Embedding {texts:,} blocks", steps, repeats=3)


def benchmark_request(bench: Bench) -> Iterator[Row]:
    return benchmark_inference(bench, "request", "A warm request of 64 tokens", repeats=31)


def benchmark_epochs(bench: Bench) -> Iterator[Row]:
    for op, workload, steps in (
        ("local_steps", "Local encoder, 10 steps of 64 DFGs", 10),
        ("glide_steps", "GLIDE, 3 steps of 8 DTGs", 3),
    ):
        row = bench.make_row(
            workload, bench.run_model_op(op, f"--steps={steps}", *bench.get_save_flags(), repeats=5)
        )
        row.peers = bench.time_peers("peer_graphs", op)
        yield row


def benchmark_locate(bench: Bench) -> Iterator[Row]:
    """The warmup call builds the index. The peer's random vectors do not affect its time."""
    root = Path(__file__).parents[1]
    design = (
        bench.options.opentitan / "hw/ip/uart" if bench.options.opentitan else root / "examples"
    )
    rtlens_timing = time_command(
        "rtlens", [bench.options.rtlens, "locate", "--model=full", REQUEST, design]
    )
    row = Row(f"The whole `locate` command on `{design.name}`, indexed", rtlens_timing)
    if not bench.options.alone:
        import numpy

        blocks_path, vectors_path = (
            bench.work_directory / "blocks.jsonl",
            bench.work_directory / "vectors.npy",
        )
        blocks_path.write_text(
            run_command([bench.options.rtlens, "blocks", "--format=json", design])
        )
        block_count = len(blocks_path.read_text().splitlines())
        numpy.save(vectors_path, numpy.random.rand(block_count, 384).astype(numpy.float32))
        peer_command = [
            sys.executable,
            root / "bench/peer_locate.py",
            MINILM,
            blocks_path,
            vectors_path,
            REQUEST,
        ]
        row.peers = [time_command("Python", peer_command, warmup_count=0)]
    yield row


def benchmark_checkpoint(bench: Bench) -> Iterator[Row]:
    result = bench.run_model_op("checkpoint")
    byte_count = round(result["gb_per_s"] * result["ms"] * 1e6)
    payload = os.urandom(1 << 20) * (byte_count >> 20)

    def write_payload() -> None:
        with open(bench.work_directory / "plain", "wb") as file:
            file.write(payload)
            os.fsync(file.fileno())

    workload = f"A checkpoint of MiniLM with Adam's moments ({byte_count / 1e6:.0f} MB)"
    yield Row(workload, parse_timing(result), time_calls("plain", write_payload).min_ms)


PARTS = {
    "gatv2": benchmark_gatv2,
    "text": benchmark_text,
    "modernbert": benchmark_modernbert,
    "embed": benchmark_embed,
    "request": benchmark_request,
    "epochs": benchmark_epochs,
    "locate": benchmark_locate,
    "checkpoint": benchmark_checkpoint,
}
GPU_PARTS = ["gatv2", "text", "embed", "request", "epochs"]
