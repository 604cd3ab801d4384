"""Loads a record of `rtlens bench --save`, checks a PyTorch peer against it and times the peer."""

import json
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors import safe_open
from timing import Timing, time_calls

TOLERANCE = 2e-3  # maximum relative L2 error of fp32 results


class Record:
    def __init__(self, path: Path, device: str, precision: str) -> None:
        self.device, self.precision = device, precision
        with safe_open(path, "pt", device) as file:
            self.metadata = json.loads(file.metadata()["facts"])
            self.tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118

    def get_tensors(self, prefix: str) -> dict[str, torch.Tensor]:
        return {n.removeprefix(prefix): t for n, t in self.tensors.items() if n.startswith(prefix)}

    def load_weights(self, model: torch.nn.Module) -> torch.nn.Module:
        weights = self.get_tensors("weight.")
        model.to(self.device).load_state_dict(
            {name: weights[name].view_as(value) for name, value in model.state_dict().items()}
        )
        return model

    def check_tensor(self, name: str, actual: torch.Tensor) -> None:
        assert_close(name, actual, self.tensors[name])

    def check_gradients(self, model: torch.nn.Module) -> None:
        expected = self.get_tensors("gradient.")
        actual = torch.cat([model.get_parameter(name).grad.flatten() for name in expected])
        assert_close("the gradients", actual, torch.cat([g.flatten() for g in expected.values()]))

    def autocast(self) -> torch.autocast:
        return torch.autocast(
            self.device, torch.bfloat16, enabled=self.precision == "bf16", cache_enabled=False
        )

    def time_call(self, name: str, call: Callable[[], object], warmup_count: int = 1) -> Timing:
        def call_and_synchronize() -> None:
            call()
            if self.device == "cuda":
                torch.cuda.synchronize()

        return time_calls(name, call_and_synchronize, warmup_count + 2 * (self.device == "cuda"))

    def time_training(
        self,
        name: str,
        model: torch.nn.Module,
        loss_functions: list[Callable[[], torch.Tensor]],
        use_cuda_graph: bool = False,
    ) -> Timing:
        optimizer = torch.optim.AdamW(
            model.train().parameters(), lr=1e-9, fused=True, capturable=use_cuda_graph
        )

        def run_steps() -> None:
            for compute_loss in loss_functions:
                optimizer.zero_grad()
                with self.autocast():
                    loss = compute_loss()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
                optimizer.step()

        if not use_cuda_graph:
            return self.time_call(name, run_steps)
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            for _ in range(3):  # compiles, and allocates the optimizer's state
                run_steps()
        with torch.cuda.graph(graph, stream=stream):
            run_steps()
        return self.time_call(name, graph.replay)

    def check_training(
        self, model: torch.nn.Module, compute_loss: Callable[[], torch.Tensor]
    ) -> None:
        """Checks the loss in fp32 with dropout disabled, since the dropout masks would differ."""
        model.eval()
        loss = compute_loss()
        loss.backward()
        self.check_tensor("loss", loss)


def assert_close(
    name: str, actual: torch.Tensor, expected: torch.Tensor, tolerance: float = TOLERANCE
) -> None:
    difference = actual.detach().flatten().to(expected) - expected.flatten()
    error = float(difference.norm() / expected.norm())
    if not error <= tolerance:
        raise RuntimeError(
            f"{name}: the peer's relative error is {error:.1e}; expected <= {tolerance}"
        )
