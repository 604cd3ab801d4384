"""Times the tool calls of `rtlens mcp` on a checkout, which it only reads.

usage: mcp_latency.py RTLENS CHECKOUT [SERVER_ARGUMENT...]
The times are round trips over the pipes. The index starts as RTLENS_CACHE has it.
"""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

REQUESTS = [
    "Raise an interrupt when the receive FIFO overflows",
    "The watchdog should keep counting in sleep mode",
    "Clear the key registers when the life cycle state escalates",
    "Fix the off-by-one error in the SPI clock divider",
    "Sample the RX line one cycle later in uart_rx.sv",
]
ROUND_COUNT = 8
META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


def get_cpu_ms(process_id: int) -> float:
    """Returns the CPU time of all the threads of a process, from its POSIX CPU clock."""
    return 1000 * time.clock_gettime((~process_id << 3) | 2)


def time_call(server: subprocess.Popen[str], request: str) -> tuple[float, float]:
    """Returns the wall time and the server's CPU time, in milliseconds."""
    assert server.stdin and server.stdout
    params = {"name": "locate", "arguments": {"request": request}, "_meta": META}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    start, start_cpu = time.perf_counter(), get_cpu_ms(server.pid)
    print(json.dumps(message), file=server.stdin, flush=True)
    result = json.loads(server.stdout.readline())["result"]
    if result["isError"]:
        sys.exit(result["content"][0]["text"])
    return 1000 * (time.perf_counter() - start), get_cpu_ms(server.pid) - start_cpu


def print_row(name: str, samples: list[tuple[float, float]]) -> None:
    wall, cpu = zip(*samples, strict=True)
    figures = [statistics.median(wall), min(wall), max(wall), statistics.median(cpu), max(cpu)]
    print(f"| {name} | {' | '.join(f'{figure:.0f}' for figure in figures)} |")


def main() -> None:
    command = [str(Path(sys.argv[1]).resolve()), "mcp", *sys.argv[3:]]
    print("| Call | Median ms | Min | Max | Median CPU ms | Max CPU |\n|---|--:|--:|--:|--:|--:|")
    with subprocess.Popen(
        command, cwd=sys.argv[2], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        print_row("First", [time_call(server, REQUESTS[0])])
        print_row("Warm", [time_call(server, request) for request in REQUESTS * ROUND_COUNT])


if __name__ == "__main__":
    main()
