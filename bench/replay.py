#!/usr/bin/env python3
"""Replays a dataset's requests through `rtlens locate`, as a user would run it.

Prints the block MRR, hit@5 for each quartile of the confidence, and with --baseline the MRR by
request type.
"""

import argparse
import json
import re
import subprocess
from pathlib import Path
from typing import Any

PAPER_KINDS = "assign,always,always_ff,always_comb,always_latch"
MAX_RANK = 1000  # a relevant block ranked below this counts as a miss


def run_jsonl_command(command: list[str], input_text: str = "") -> list[Any]:
    process = subprocess.run(
        command, input=input_text, text=True, check=True, stdout=subprocess.PIPE
    )
    return [json.loads(line) for line in process.stdout.splitlines()]


def find_first_relevant_rank(request: Any, reply: Any) -> float:
    relevant_blocks = {
        (block["file"], block["first_line"], block["kind"]) for block in request["blocks"]
    }
    for rank, block in enumerate(reply["results"], 1):
        if (block["file"], block["first_line"], block["kind"]) in relevant_blocks:
            return rank
    return float("inf")


def print_calibration(confidences: list[float | None], ranks: list[float]) -> None:
    samples = sorted((c, r <= 5) for c, r in zip(confidences, ranks, strict=True) if c is not None)
    print("| Quartile | Mean confidence | Answer in the first 5 |\n|---|--:|--:|")
    for quartile in range(4):
        part = samples[len(samples) * quartile // 4 : len(samples) * (quartile + 1) // 4]
        if part:
            confidence, hit = (sum(column) / len(part) for column in zip(*part, strict=True))
            print(f"| {quartile + 1} | {confidence:.2f} | {hit:.2f} |")


def list_request_types(request: Any) -> list[str]:
    blocks = request["blocks"]
    subject = request["request"].splitlines()[0].lower()
    is_short = all(block["last_line"] - block["first_line"] < 30 for block in blocks)
    intent = "Other subjects"
    if re.search(r"\b(fix|bug|correct)", subject):
        intent = "Fixes"
    elif re.search(r"\b(add|implement|support)", subject):
        intent = "Additions"
    return [
        "Every answer at most 30 lines" if is_short else "A longer answer",
        "One answer" if len(blocks) == 1 else "Several answers",
        "Names an identifier" if re.search(r"\w_\w", request["request"]) else "Prose only",
        intent,
    ]


def print_request_types(requests: list[Any], ranks: list[float], baseline_path: str) -> None:
    lines = map(json.loads, Path(baseline_path).read_text().splitlines())
    baseline_ranks = {line["id"]: min(line["ranks"]["bm25_stemmed"]) for line in lines}
    by_type: dict[str, list[tuple[float, float]]] = {}
    for request, rank in zip(requests, ranks, strict=True):
        for name in list_request_types(request):
            by_type.setdefault(name, []).append((1 / rank, 1 / baseline_ranks[request["id"]]))
    print("\n| Type | Requests | MRR | Stemmed BM25 |\n|---|--:|--:|--:|")
    for name, pairs in sorted(by_type.items()):
        model, baseline = (sum(column) / len(pairs) for column in zip(*pairs, strict=True))
        print(f"| {name} | {len(pairs)} | {model:.3f} | {baseline:.3f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository")
    parser.add_argument("dataset")
    parser.add_argument(
        "paths", nargs="*", help="candidate directories (default: that of the first answer)"
    )
    parser.add_argument("--baseline", help="the ranks.jsonl of `rtlens eval` on the same requests")
    parser.add_argument("--split", default="validation")
    parser.add_argument("--model", default="lite")
    parser.add_argument(
        "--kinds", default=PAPER_KINDS, help="the block kinds that the dataset was mined with"
    )
    parser.add_argument("--rtlens", default=str(Path(__file__).parents[1] / "build/rtlens"))
    options = parser.parse_args()

    requests = run_jsonl_command(
        [options.rtlens, "export", options.dataset, "--split", options.split]
    )
    batch = "".join(
        json.dumps(
            {
                "request": request["request"],
                "rev": request["commit"] + "^",
                "paths": options.paths or [str(Path(request["blocks"][0]["file"]).parent)],
            }
        )
        + "\n"
        for request in requests
    )
    locate_command = [
        options.rtlens,
        "locate",
        "--batch=-",
        f"--top={MAX_RANK}",
        f"--kinds={options.kinds}",
    ]
    locate_command += [f"--model={options.model}", f"--repo={options.repository}"]
    replies = run_jsonl_command(locate_command, batch)
    ranks = [
        find_first_relevant_rank(request, reply)
        for request, reply in zip(requests, replies, strict=True)
    ]
    mrr = sum(1 / rank for rank in ranks) / len(ranks)
    hit_rate = sum(rank <= 10 for rank in ranks) / len(ranks)
    print(f"{len(ranks)} requests: MRR {mrr:.3f}, hit@10 {hit_rate:.3f}\n")
    if any(reply["confidence"] is not None for reply in replies):
        print_calibration([reply["confidence"] for reply in replies], ranks)
    if options.baseline:
        print_request_types(requests, ranks, options.baseline)


if __name__ == "__main__":
    main()
