"""Writes the golden files that check the RoBERTa family against transformers.

With no argument it creates a tiny random model, with its golden files, in tests/golden. Given a
model and a file, it writes that model's golden values there, for the test program to check:

    python tests/peers/golden_roberta.py FacebookAI/roberta-base /tmp/roberta.safetensors
    build/tests/test_models_peers FacebookAI/roberta-base /tmp/roberta.safetensors
"""

import sys
from pathlib import Path

import golden_models
import golden_text
import torch
from compare_tokenizer import ReferenceTokenizer
from tokenizers import ByteLevelBPETokenizer
from transformers import RobertaConfig, RobertaForMaskedLM

SPECIAL_TOKENS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
WHITESPACE_CASES = [
    "it's we'RE they'll 'd'' 'tis x'0 8'sd3 ' s",
    "a  b   c\n\n  d \te\t f \u00a0g\u2003 h  ",
    " leading, and <s> or </s> as plain text ",
    "-" * 300 + " " + "ab" * 200 + " " * 150 + "end",
    "x²+Ⅷ ٣٤ 12ab34",
]
TEXTS = golden_text.BLOCKS + golden_text.REQUESTS + golden_text.EDGE_CASES + WHITESPACE_CASES


def write_tiny_model(directory: Path) -> None:
    directory.mkdir(exist_ok=True)
    tokenizer = ByteLevelBPETokenizer()
    corpus = golden_models.REQUESTS + golden_models.BLOCKS + TEXTS
    tokenizer.train_from_iterator(corpus, 480, special_tokens=SPECIAL_TOKENS, show_progress=False)
    tokenizer.save_model(str(directory))
    config = RobertaConfig(
        vocab_size=tokenizer.get_vocab_size(),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=48,
        max_position_embeddings=386,
        type_vocab_size=1,
        layer_norm_eps=1e-5,
        initializer_range=0.2,
    )
    torch.manual_seed(36)
    RobertaForMaskedLM(config).save_pretrained(directory)


if __name__ == "__main__":
    if len(sys.argv) == 3:
        golden_models.write_text_encoder(Path(sys.argv[2]), sys.argv[1])
    else:
        model_directory = golden_text.GOLDEN_DIRECTORY / "roberta"
        write_tiny_model(model_directory)
        golden_models.write_text_encoder(
            model_directory.with_suffix(".safetensors"), str(model_directory)
        )
        reference = ReferenceTokenizer(False, str(model_directory))
        cases = [case for limit in (512, 5) for case in reference.generate_cases(TEXTS, limit)]
        golden_text.write_cases("bpe.jsonl", cases)
