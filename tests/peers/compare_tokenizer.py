"""Compares our token IDs with Hugging Face's on a Git repository, and on all of Unicode.

    python tests/peers/compare_tokenizer.py build/tests/test_features_tokenizer --repo DIR --unicode

Both sides print the CPU time that they spent tokenizing, on one thread.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import unicodedata
from collections.abc import Iterator
from typing import Any

from transformers import AutoTokenizer

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
NO_LIMIT = 1 << 22
BATCH_SIZE = 256


class ReferenceTokenizer:
    """Hugging Face's fast tokenizer, called below its Python wrapper."""

    def __init__(self, lower_case: bool, model: str = MODEL) -> None:
        self.lower_case = lower_case
        self.seconds = 0.0
        wrapper = AutoTokenizer.from_pretrained(model, do_lower_case=lower_case)
        self.tokenizer = wrapper.backend_tokenizer
        self.tokenizer.no_padding()
        # Our byte-level BPE reads <s> in a text as plain text.
        self.tokenizer.encode_special_tokens = model != MODEL

    def generate_cases(self, texts: list[str], limit: int) -> Iterator[dict[str, Any]]:
        self.tokenizer.enable_truncation(limit)
        for offset in range(0, len(texts), BATCH_SIZE):
            batch = texts[offset : offset + BATCH_SIZE]
            start = time.process_time()
            encodings = self.tokenizer.encode_batch_fast(batch)
            self.seconds += time.process_time() - start
            for text, encoding in zip(batch, encodings, strict=True):
                yield {"text": text, "lower": self.lower_case, "limit": limit, "ids": encoding.ids}


def run_git(repository: str, *arguments: str) -> str:
    output = subprocess.check_output(["git", "-C", repository, *arguments])
    return output.decode(errors="replace")


def read_rtl_files(repository: str) -> list[str]:
    entries = run_git(repository, "ls-tree", "-rz", "HEAD").split("\0")
    blobs = {entry.split()[2] for entry in entries if entry.endswith((".sv", ".svh", ".v"))}
    return [
        run_git(repository, "cat-file", "blob", blob).replace("\0", "") for blob in sorted(blobs)
    ]


def make_code_point_texts() -> list[str]:
    """Returns each code point inside a word, where drop, split and keep produce different IDs."""
    codes = [code for code in range(1, sys.maxunicode + 1) if not 0xD800 <= code < 0xE000]
    return [f"a{chr(code)}b" for code in codes]


def make_random_texts(count: int) -> list[str]:
    generator = random.Random(1)
    basic = [chr(code) for code in range(1, 0xD800)]
    marks = [character for character in basic if unicodedata.category(character)[0] == "M"]
    pools = [basic, basic[:127], basic[:0x500], marks, ["[SEP]", "[MASK", "##", " ", "x" * 49]]
    return [
        "".join(generator.choice(generator.choice(pools)) for _ in range(generator.randrange(30)))
        for _ in range(count)
    ]


def compare_corpus(title: str, texts: list[str], options: argparse.Namespace) -> bool:
    reference = ReferenceTokenizer(not options.cased, options.roberta or MODEL)
    with tempfile.NamedTemporaryFile("w") as case_file:
        case_file.writelines(
            json.dumps(case) + "\n" for case in reference.generate_cases(texts, options.limit)
        )
        case_file.flush()
        print(f"{title}: Hugging Face took {reference.seconds:.3f} s", flush=True)
        command = [options.program, case_file.name, *([options.roberta] if options.roberta else [])]
        return subprocess.run(command, check=False).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built test_features_tokenizer")
    parser.add_argument("--repo", help="compare on its RTL files and commit messages at HEAD")
    parser.add_argument("--unicode", action="store_true", help="compare on every code point")
    parser.add_argument("--cased", action="store_true", help="keep case and accents")
    parser.add_argument("--roberta", help="compare this model's byte-level BPE, not MiniLM's")
    parser.add_argument("--limit", type=int, default=NO_LIMIT, help="maximum tokens per text")
    options = parser.parse_args()
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    corpora = {}
    if options.repo:
        corpora["RTL files"] = read_rtl_files(options.repo)
        corpora["commit messages"] = run_git(options.repo, "log", "-z", "--format=%B").split("\0")[
            :-1
        ]
    if options.unicode:
        corpora["code points"] = make_code_point_texts()
        corpora["random mixtures"] = make_random_texts(50_000)
    if not corpora:
        parser.error("at least one of --repo and --unicode is required")
    matches = [compare_corpus(title, texts, options) for title, texts in corpora.items()]
    return 0 if all(matches) else 1


if __name__ == "__main__":
    sys.exit(main())
