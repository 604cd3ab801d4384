"""Writes the golden files for the tokenizer, BM25, the metrics and safetensors.

Needs transformers, bm25s, pytrec_eval, safetensors and torch. Run it from anywhere:
    python tests/peers/golden_text.py
"""

import json
import random
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import bm25s
import pytrec_eval
import safetensors.torch
import torch
from compare_tokenizer import ReferenceTokenizer

GOLDEN_DIRECTORY = Path(__file__).resolve().parents[1] / "golden"
Case = dict[str, Any]

BLOCKS = [
    "assign fifo_full = (wr_ptr_q ^ rd_ptr_q) == {1'b1, {Depth{1'b0}}};",
    "assign fifo_empty = wr_ptr_q == rd_ptr_q; // both FIFOs drained",
    "always_ff @(posedge clk_i or negedge rst_ni)\n\tif (!rst_ni) wr_ptr_q <= '0;\r\n",
    "always_comb unique case (state_q) StIdle: AESState = KeyLen256; default: ; endcase",
    "assign crc32_next = crc32_q ^ 32'hEDB8_8320; /* Größe der Prüfsumme, 校验 */",
    "",
    "assign irq_o = irq_o | irq_o | fifo_full;",
]
REQUESTS = [
    "Fix the FIFO full flag when wr_ptr_q wraps",
    "fifo_full fifo_full irq_o",
    "Keep AES state in StIdle for 256-bit key len",
    "GRÖßE of the crc32 校验 in both fifos",
    "nothing matches here",
    "",
]
EDGE_CASES = [
    " \t\r\n",
    "Café naïve ÅNGSTRÖM İstanbul ΟΔΟΣ straße ǅ ﬁ ２",
    "cafe\u0301 \u0301alone a\u0323\u0307b",
    "时钟域crossing クロック 클럭 도메인 \uf900\U0002b820\U0002b920",
    "a\x01b\x0bc\x0cd\x7fe\x85f\u00adg\u200bh\ufeffi\ufffdj\ue000k",
    "a\u00a0b\u2003c\u2028d\u2029e\u3000f",
    "“quoted” — dash… ¿qué? a≠b a±b x\u037ey 5€ $display `define",
    "[CLS]a[SEP]b [MASK][PAD] [UNK] [sep] [SEP [[SEP]] [SE\u200bP] [unused0] ##ing",
    "a" * 100 + " " + "a" * 101 + " " + "é" * 100 + " " + "é" * 101 + " end",
    "reset🙂 🙂 unaffable",
    "a\u2e43b a\u07fdb a\u0890b a\u166db a\u1734b a\u0378b",
]


def generate_tokenizer_cases() -> Iterator[Case]:
    texts = BLOCKS + REQUESTS + EDGE_CASES
    for lower_case, limit in [(True, 256), (False, 256), (True, 5), (True, 2)]:
        yield from ReferenceTokenizer(lower_case).generate_cases(texts, limit)


def extract_identifiers(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def split_identifiers(text: str) -> list[str]:
    upper, lower = "[A-ZÄÖÜ]", r"[^\W\dA-ZÄÖÜ_]"
    pattern = rf"{upper}{{2,}}s(?!{lower})|{upper}+(?!{lower})|{upper}?{lower}+|\d+"
    return [term.lower() for term in re.findall(pattern, text)]


def generate_bm25_cases() -> Iterator[Case]:
    for split, tokenize in enumerate([extract_identifiers, split_identifiers]):
        index = bm25s.BM25(method="lucene", k1=1.5, b=0.75)
        index.index([tokenize(block) for block in BLOCKS], show_progress=False)
        scores = [
            index.get_scores_from_ids(index.get_tokens_ids(tokenize(request))).tolist()
            for request in REQUESTS
        ]
        yield {"split": bool(split), "documents": BLOCKS, "queries": REQUESTS, "scores": scores}


def generate_metric_cases() -> Iterator[Case]:
    names = {"mrr": "recip_rank", "map": "map"}
    for cutoff in (1, 5, 10):
        names |= {f"recall@{cutoff}": f"recall_{cutoff}", f"hit@{cutoff}": f"success_{cutoff}"}
    generator = random.Random(1)
    for _ in range(40):
        block_count = generator.randint(1, 40)
        level_count = generator.choice([1, 3, 1000])  # few levels produce many ties
        scores = [generator.randrange(level_count) - 1 for _ in range(block_count)]
        relevant_indices = sorted(
            generator.sample(range(block_count), generator.randint(1, min(block_count, 6)))
        )
        # trec_eval breaks ties by descending name, so these names keep source order.
        blocks = [f"{99 - index}" for index in range(block_count)]
        evaluator = pytrec_eval.RelevanceEvaluator(
            {"q": {blocks[index]: 1 for index in relevant_indices}},
            {"recip_rank", "map", "recall.1,5,10", "success.1,5,10"},
        )
        trec_metrics = evaluator.evaluate(
            {"q": dict(zip(blocks, map(float, scores), strict=True))}
        )["q"]
        metrics = {name: trec_metrics[trec_name] for name, trec_name in names.items()}
        yield {"scores": scores, "answers": relevant_indices, "metrics": metrics}


def write_tensors(path: Path) -> None:
    boundary_values = torch.tensor(
        [0.0, -0.0, 1.5, -65504.0, 2.0**-24, 2.0**-14, float("inf"), 0.1]
    )
    tensors = {
        "matrix": torch.arange(6.0).reshape(2, 3),
        "scalar": torch.tensor(7.0),
        "empty": torch.zeros(0, 4),
        "position_ids": torch.arange(3).reshape(1, 3),
        "mask": torch.tensor([True, False, True]),
    }
    for name, dtype in [("f16", torch.float16), ("bf16", torch.bfloat16)]:
        tensors[name] = boundary_values.to(dtype)
        tensors[f"{name}_widened"] = boundary_values.to(dtype).float()
    safetensors.torch.save_file(tensors, path, {"format": "pt"})
    # Our safetensors writer must produce identical bytes.
    pair = {"bias": torch.tensor([0.5, -1.0]), "weight": tensors["matrix"]}
    safetensors.torch.save_file(pair, path.with_stem("written"), {"note": 'a "b"\né'})


def write_cases(name: str, cases: Iterable[Case]) -> None:
    lines = [json.dumps(case, separators=(",", ":")) + "\n" for case in cases]
    (GOLDEN_DIRECTORY / name).write_text("".join(lines))


if __name__ == "__main__":
    write_cases("tokenizer.jsonl", generate_tokenizer_cases())
    write_cases("bm25.jsonl", generate_bm25_cases())
    write_cases("metrics.jsonl", generate_metric_cases())
    write_tensors(GOLDEN_DIRECTORY / "dtypes.safetensors")
