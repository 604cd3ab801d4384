"""Wall-clock timing of functions and commands."""

import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

MIN_SAMPLES, MAX_SAMPLES, TARGET_SECONDS = 3, 15, 2.0


@dataclass
class Timing:
    name: str
    ms: float  # the median
    min_ms: float
    max_ms: float

    def __str__(self) -> str:
        digits = 0 if self.ms >= 100 else 1 if self.ms >= 10 else 2
        median, minimum, maximum = (
            f"{ms:,.{digits}f}" for ms in (self.ms, self.min_ms, self.max_ms)
        )
        return f"{median} ({minimum} to {maximum})"


def time_calls(name: str, call: Callable[[], object], warmup_count: int = 1) -> Timing:
    """Samples `call` for TARGET_SECONDS, between MIN_SAMPLES and MAX_SAMPLES times."""
    for _ in range(warmup_count):
        call()
    samples_ms: list[float] = []
    while len(samples_ms) < MIN_SAMPLES or (
        len(samples_ms) < MAX_SAMPLES and sum(samples_ms) < 1e3 * TARGET_SECONDS
    ):
        start = time.perf_counter()
        call()
        samples_ms.append(1e3 * (time.perf_counter() - start))
    return Timing(name, statistics.median(samples_ms), min(samples_ms), max(samples_ms))


def run_command(command: Sequence[object]) -> str:
    arguments = [str(word) for word in command]
    process = subprocess.run(arguments, capture_output=True, text=True)
    if process.returncode != 0:
        raise RuntimeError(f"{' '.join(arguments)} failed: {process.stderr.strip()[-500:]}")
    return process.stdout


def time_command(name: str, command: Sequence[object], warmup_count: int = 1) -> Timing:
    return time_calls(name, lambda: run_command(command), warmup_count)
