#!/usr/bin/env python3
"""Measures whether a text encoder that reads the site ranker's top ten improves their order.

Its inputs are the sites.jsonl of `rtlens eval sites split=train out=DIR` and of `split=validation`.
It tries the frozen encoder, a fine-tuned bi-encoder and a cross-encoder, the last two on 25%, 50%
and 100% of the training requests. A pair is kept only if the site ranker found its site, and its
negatives are the same request's other sites. Each reader's standardized score is added to the log
of the site's score, with the weight that is best on the other validation projects.
"""

import argparse
import json
import random
import re
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel, AutoTokenizer

WEIGHTS = (0.0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.8)
SITE_COUNT = 10
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def split_words(text: str) -> str:
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", text).split())


def describe_site(site: Any) -> str:
    context = site.get("within", {}).get("text", "")
    return split_words(f"{site['file']}: {context} : {' '.join(site['code'])}")


def read_requests(path: str) -> list[Any]:
    requests = [json.loads(line) for line in Path(path).read_text().splitlines()]
    return [request for request in requests if len(request["sites"]) == SITE_COUNT]


class Reader(nn.Module):
    def __init__(self, options: argparse.Namespace, is_cross_encoder: bool) -> None:
        super().__init__()
        self.tokenizer = AutoTokenizer.from_pretrained(options.model)
        self.encoder = AutoModel.from_pretrained(options.model)
        self.head = nn.Linear(self.encoder.config.hidden_size, 1)
        self.is_cross_encoder = is_cross_encoder
        self.max_tokens = options.max_tokens
        self.to(DEVICE)

    def embed_texts(self, *texts: list[str]) -> Tensor:
        tokens = self.tokenizer(
            *texts,
            padding=True,
            truncation=True,
            max_length=self.max_tokens * len(texts),
            return_tensors="pt",
        ).to(DEVICE)
        with torch.autocast("cuda", torch.bfloat16, enabled=DEVICE == "cuda"):
            states: Tensor = self.encoder(**tokens).last_hidden_state.float()
        mask: Tensor = tokens["attention_mask"].unsqueeze(-1)
        return (states * mask).sum(1) / mask.sum(1)

    def forward(self, requests: list[Any]) -> Tensor:
        """Returns the logits of each request's sites: [requests, SITE_COUNT]."""
        queries = [split_words(request["request"]) for request in requests]
        sites = [describe_site(site) for request in requests for site in request["sites"]]
        if self.is_cross_encoder:
            pairs = self.embed_texts([query for query in queries for _ in range(SITE_COUNT)], sites)
            logits: Tensor = self.head(pairs).view(-1, SITE_COUNT)
            return logits
        site_vectors = self.embed_texts(sites).view(len(requests), SITE_COUNT, -1)
        return 20 * functional.cosine_similarity(
            self.embed_texts(queries).unsqueeze(1), site_vectors, dim=-1
        )


def make_labels(requests: list[Any]) -> Any:
    return np.array([[bool(site["hunks"]) for site in request["sites"]] for request in requests])


def train_reader(reader: Reader, requests: list[Any], options: argparse.Namespace) -> None:
    batches = []
    for _ in range(options.epochs):
        order = random.sample(requests, len(requests))
        batches += [order[i : i + options.batch] for i in range(0, len(order), options.batch)]
    optimizer = torch.optim.AdamW(reader.parameters(), lr=options.lr)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min(10 * (step + 1) / len(batches), 1 - step / len(batches))
    )
    reader.train()
    for batch in batches:
        labels = torch.tensor(make_labels(batch), dtype=torch.float32, device=DEVICE)
        loss = functional.cross_entropy(reader(batch), labels / labels.sum(1, keepdim=True))
        torch.autograd.backward(loss)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()


def compute_reciprocal_ranks(scores: Any, labels: Any) -> Any:
    ranked = np.take_along_axis(labels, np.argsort(-scores, axis=1, kind="stable"), axis=1)
    return ranked.any(1) / (ranked.argmax(1) + 1)


def print_row(name: str, reader: Reader, requests: list[Any], start_time: float) -> None:
    reader.eval()
    with torch.no_grad():
        batches = [reader(requests[i : i + 16]) for i in range(0, len(requests), 16)]
    scores = torch.cat(batches).cpu().numpy()
    scores = (scores - scores.mean(1, keepdims=True)) / scores.std(1).mean()
    labels = make_labels(requests)
    priors = np.log([[site["score"] for site in request["sites"]] for request in requests])
    by_weight = np.array([compute_reciprocal_ranks(priors + w * scores, labels) for w in WEIGHTS])
    projects = np.array([request["project"] for request in requests])
    fused = np.zeros(len(requests))
    for project in set(projects):
        best_weight = by_weight[:, projects != project].mean(1).argmax()
        fused[projects == project] = by_weight[best_weight, projects == project]
    gains = fused - by_weight[0]
    means = np.random.default_rng(0).choice(gains, (2000, len(gains))).mean(1)
    low, high = np.quantile(means, (0.025, 0.975))
    print(
        f"| {name} | {compute_reciprocal_ranks(scores, labels).mean():.3f} "
        f"| {by_weight[0].mean():.3f} | {fused.mean():.3f} | {low:+.3f} to {high:+.3f} "
        f"| {time.monotonic() - start_time:.0f} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("training")
    parser.add_argument("validation")
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--readers", default="frozen,bi-encoder,cross-encoder")
    parser.add_argument("--max-tokens", type=int, default=128)
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--batch", type=int, default=16)
    parser.add_argument("--lr", type=float, default=5e-5)
    options = parser.parse_args()
    random.seed(0)
    torch.manual_seed(0)
    training = [r for r in read_requests(options.training) if 0 < make_labels([r]).mean() < 1]
    random.shuffle(training)
    validation = read_requests(options.validation)
    print(f"{len(validation)} validation requests on {DEVICE}; MRR within the top ten\n")
    print(
        "| Reader | Alone | Site ranker | Both | Paired gain | Seconds |\n|---" + "|--:" * 5 + "|"
    )
    for name in options.readers.split(","):
        for fraction in (0.0,) if name == "frozen" else (0.25, 0.5, 1.0):
            start_time = time.monotonic()
            reader = Reader(options, name == "cross-encoder")
            count = int(fraction * len(training))
            if count:
                train_reader(reader, training[:count], options)
            print_row(f"{name}, {count} requests", reader, validation, start_time)


if __name__ == "__main__":
    main()
