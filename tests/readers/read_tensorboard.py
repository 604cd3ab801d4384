"""Checks that TensorBoard reads each value of metrics.jsonl once, even across a kill and resume.

usage: read_tensorboard.py RTLENS
"""

import fcntl
import json
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy
from example import RTLENS, SOURCE_DIRECTORY, mine_example, run_rtlens
from tensorboard.backend.event_processing import event_accumulator, plugin_event_accumulator
from tensorboard.util.tensor_util import make_ndarray

Curves = dict[str, list[tuple[int, float]]]


def read_logged_curves(run_directory: Path) -> Curves:
    curves: Curves = defaultdict(list)
    for line in (run_directory / "metrics.jsonl").read_text().splitlines():
        record = json.loads(line)
        stage, step = record.pop("stage"), record.pop("step")
        for key, value in record.items():
            curves[f"{stage}/{key}"].append((step, float(numpy.float32(value))))
    return curves


class EventReader:
    """TensorBoard's two readers: the one that scripts use, and its server's."""

    def __init__(self, run_directory: Path) -> None:
        self.script_accumulator = event_accumulator.EventAccumulator(
            str(run_directory), {"scalars": 0}
        )
        self.server_accumulator = plugin_event_accumulator.EventAccumulator(
            str(run_directory), {"tensors": 0}
        )

    def read_curves(self) -> Curves:
        self.script_accumulator.Reload()
        self.server_accumulator.Reload()
        scalars = {
            tag: [(point.step, point.value) for point in self.script_accumulator.Scalars(tag)]
            for tag in self.script_accumulator.Tags()["scalars"]
        }
        tensors = {
            tag: [
                (p.step, make_ndarray(p.tensor_proto).item())
                for p in self.server_accumulator.Tensors(tag)
            ]
            for tag in self.server_accumulator.Tags()["tensors"]
        }
        assert scalars == tensors
        return scalars


def kill_before_stage(arguments: list[str], stage: Path) -> None:
    """Runs rtlens and kills it while it waits for the lock of `stage`, which this process holds."""
    stage.mkdir(parents=True, exist_ok=True)
    with (stage / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with subprocess.Popen([RTLENS, *arguments], stderr=subprocess.PIPE, text=True) as process:
            assert process.stderr
            waited = any("waiting for another job" in line for line in process.stderr)
            process.kill()
    assert waited


def main(work_directory: Path) -> None:
    data = mine_example(work_directory)
    # Enough steps that their numbers take more than one byte.
    train_arguments = [
        "train",
        f"{SOURCE_DIRECTORY}/configs/smoke.yaml",
        f"data={data}",
        "text.batch=2",
    ]
    train_arguments += ["text.epochs=6", "device=cpu"]
    uninterrupted = work_directory / "unbroken"
    start_time = time.time()
    run_rtlens(*train_arguments, f"out={uninterrupted}")
    reader = EventReader(uninterrupted)
    curves = reader.read_curves()
    assert curves == read_logged_curves(uninterrupted)
    assert {"text/loss", "local/lr", "glide/gradient_norm", "router/validation"} <= set(curves)
    assert curves["text/loss"][-1][0] > 128
    assert all(
        start_time <= p.wall_time <= time.time()
        for p in reader.script_accumulator.Scalars("text/loss")
    )

    resumed = work_directory / "resumed"
    reader = EventReader(resumed)
    for name in ["local", "router"]:
        (stage,) = uninterrupted.glob(f"stages/{name}-*")
        kill_before_stage([*train_arguments, f"out={resumed}"], resumed / "stages" / stage.name)
        assert reader.read_curves() == read_logged_curves(resumed)
        assert reader.read_curves()["text/loss"] == curves["text/loss"]
        assert f"{name}/loss" not in reader.read_curves()
    run_rtlens(*train_arguments, f"out={resumed}")
    assert reader.read_curves() == read_logged_curves(resumed) == EventReader(resumed).read_curves()
    assert reader.read_curves()["router/loss"] == curves["router/loss"]
    print(f"TensorBoard: {len(curves)} curves, {sum(map(len, curves.values()))} points")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(Path(directory))
