#!/usr/bin/env python3
"""Times tokenization against Hugging Face tokenizers, BM25 against bm25s, and `rtlens eval`.

All use one thread and count CPU time, on a mined dataset's blocks and requests, at the typical
size and at 10x. The first two run rtlens through a test program, which also checks that its IDs
and scores equal the peer's. Build test_features_tokenizer and test_features_bm25 first.
"""

import argparse
import json
import os
import re
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bm25s
from tokenizers import Tokenizer

BLOCK_COUNT = 430  # the mean for an OpenTitan training snapshot
QUERY_COUNT = 100
MAX_TOKENS = 384
REPEAT_COUNT = 7
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
ROBERTA = "FacebookAI/roberta-base"


def measure_median_ms(call: Callable[[], object]) -> float:
    samples_ms = []
    for _ in range(REPEAT_COUNT):
        start = time.process_time()
        call()
        samples_ms.append(1000 * (time.process_time() - start))
    return statistics.median(samples_ms)


def print_row(workload: str, block_count: int, rtlens_ms: float, peer_ms: float) -> None:
    print(
        f"| {workload} | {block_count:,} | {rtlens_ms:.3f} | {peer_ms:.3f} "
        f"| {peer_ms / rtlens_ms:.1f}x |",
        flush=True,
    )


def run_test_program(program: Path, cases: list[dict[str, Any]], *arguments: str) -> list[float]:
    """Returns the times in ms that `program` prints. Raises if it disagrees with `cases`."""
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(json.dumps(case) + "\n" for case in cases)
        file.flush()
        output = subprocess.check_output([program, file.name, *arguments], text=True)
    return [1000 * float(seconds) for seconds in re.findall(r"([\d.]+) s\b", output)]


def time_tokenizer(test_directory: Path, model: str, blocks: list[str]) -> None:
    peer = Tokenizer.from_pretrained(model)
    peer.no_padding()
    peer.enable_truncation(MAX_TOKENS)
    is_bpe = model == ROBERTA
    peer.encode_special_tokens = is_bpe
    cases = [
        {"text": text, "lower": not is_bpe, "limit": MAX_TOKENS, "ids": encoding.ids}
        for text, encoding in zip(blocks, peer.encode_batch_fast(blocks), strict=True)
    ]
    arguments = [model] if is_bpe else []
    (rtlens_ms,) = run_test_program(
        test_directory / "test_features_tokenizer", cases * REPEAT_COUNT, *arguments
    )
    peer_ms = measure_median_ms(lambda: peer.encode_batch_fast(blocks))
    print_row(
        "Byte-level BPE" if is_bpe else "WordPiece", len(blocks), rtlens_ms / REPEAT_COUNT, peer_ms
    )


def time_bm25(test_directory: Path, blocks: list[str], queries: list[str]) -> None:
    tokenizer_options = {"token_pattern": r"\w+", "stopwords": None, "show_progress": False}
    index = bm25s.BM25(method="lucene", k1=1.5, b=0.75)

    def score_queries() -> list[Any]:
        query_tokens = bm25s.tokenize(queries, return_ids=False, **tokenizer_options)
        return [index.get_scores_from_ids(index.get_tokens_ids(query)) for query in query_tokens]

    indexing_ms = measure_median_ms(
        lambda: index.index(bm25s.tokenize(blocks, **tokenizer_options), show_progress=False)
    )
    case = {
        "documents": blocks,
        "queries": queries,
        "scores": [row.tolist() for row in score_queries()],
    }
    rtlens_ms = run_test_program(test_directory / "test_features_bm25", [case] * REPEAT_COUNT)
    print_row("BM25, indexing", len(blocks), rtlens_ms[0] / REPEAT_COUNT, indexing_ms)
    print_row(
        f"BM25, {len(queries)} requests",
        len(blocks),
        rtlens_ms[1] / REPEAT_COUNT,
        measure_median_ms(score_queries),
    )


def time_eval(rtlens: Path, data: str, split: str) -> None:
    def get_child_cpu_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    with tempfile.TemporaryDirectory() as output_directory:
        start = get_child_cpu_seconds()
        command = [
            str(rtlens),
            "eval",
            "lite",
            f"data={data}",
            f"splits={split}",
            f"out={output_directory}",
        ]
        subprocess.run(command, check=True, capture_output=True)
        seconds = get_child_cpu_seconds() - start
        lines = read_jsonl(Path(output_directory) / "ranks.jsonl")
    candidate_count = sum(line["candidates"] for line in lines)
    us_per_candidate = 1e6 * seconds / candidate_count
    print(
        f"| {split} | {len(lines):,} | {candidate_count:,} | {seconds:.2f} "
        f"| {us_per_candidate:.0f} |"
    )


def read_jsonl(path: Path) -> list[Any]:
    with path.open() as file:
        return [json.loads(line) for line in file]


def read_texts(rtlens: Path, data: str) -> tuple[list[str], list[str]]:
    """Returns 10 * BLOCK_COUNT blocks (cycled) and QUERY_COUNT requests of the test split."""
    with tempfile.TemporaryDirectory() as directory:
        options = ["--split=test", "--format=beir", f"--out={directory}"]
        subprocess.run([str(rtlens), "export", data, *options], check=True)
        blocks = list({line["text"]: 0 for line in read_jsonl(Path(directory) / "corpus.jsonl")})
        queries = [line["text"] for line in read_jsonl(Path(directory) / "queries.jsonl")]
    return [blocks[i % len(blocks)] for i in range(10 * BLOCK_COUNT)], queries[:QUERY_COUNT]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rtlens", type=Path, help="the executable, in its build directory")
    parser.add_argument("data", help="a mined dataset")
    options = parser.parse_args()
    os.environ.update(TOKENIZERS_PARALLELISM="false", OMP_NUM_THREADS="1")
    test_directory = options.rtlens.resolve().parent / "tests"
    all_blocks, queries = read_texts(options.rtlens, options.data)

    print("| Work | Blocks | rtlens, ms | Peer, ms | Speed-up |\n|---|--:|--:|--:|--:|")
    for blocks in (all_blocks[::10], all_blocks):
        time_tokenizer(test_directory, MINILM, blocks)
        time_tokenizer(test_directory, ROBERTA, blocks)
        time_bm25(test_directory, blocks, queries)
    print("\n| `eval lite` | Requests | Candidates | Seconds | µs a candidate |")
    print("|---|--:|--:|--:|--:|")
    for split in ("test", "train"):
        time_eval(options.rtlens, options.data, split)


if __name__ == "__main__":
    main()
