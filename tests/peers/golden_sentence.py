"""Writes the golden files that check pretrained encoders against sentence-transformers.

With no argument it creates two tiny random models, with their golden files, in tests/golden. Given
a model and a file, and optionally a query and a document prompt, it writes that model's golden
values there, for the test program to check:

    python tests/peers/golden_sentence.py intfloat/e5-small-v2 e5.safetensors "query: " "passage: "
    build/tests/test_models_peers intfloat/e5-small-v2 e5.safetensors
"""

import json
import sys
import tempfile
from pathlib import Path

import golden_models
import golden_roberta
import golden_text
import tokenizers
import torch
import transformers
from safetensors.torch import save_file
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import losses, modules

SPECIAL_TOKENS = ["[UNK]", "[CLS]", "[SEP]", "[PAD]"]
ADDED_TOKEN_CASES = [
    "a [MASK] b \t\n[MASK][SEP]c [CLS] ",
    "if (x)\n       y  <= cafe\u0301;" + " " * 30 + "\u212b |||IP_ADDRESS||| [unused3]",
]
TOKENIZER_CASES = golden_roberta.TEXTS + ADDED_TOKEN_CASES
# The last block spans several local windows of the real models.
TEXTS = golden_models.REQUESTS + golden_models.BLOCKS[:3] + [golden_models.BLOCKS[3][:400]]
TINY_SIZES = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 40}


def write_golden(path: Path, name: str, prompts: list[str]) -> None:
    model = SentenceTransformer(name, device="cpu", model_kwargs={"dtype": torch.float32}).eval()
    metadata = {"texts": json.dumps(TEXTS), "prompts": json.dumps(prompts)}
    prompts = prompts or [
        model.prompts["query"],
        model.prompts.get("passage") or model.prompts["document"],
    ]
    queries, documents = TEXTS[:4], TEXTS[4:]
    vectors = [
        model.encode(texts, prompt=prompt, batch_size=1, convert_to_tensor=True)
        for texts, prompt in zip((queries, documents), prompts, strict=True)
    ]
    # Each query is paired with the next one's document, so that the loss is far from its minimum.
    features = [
        model.preprocess(queries, prompt=prompts[0]),
        model.preprocess(documents[1:] + documents[:1], prompt=prompts[1]),
    ]
    loss = losses.MultipleNegativesRankingLoss(model, scale=20)(features, None)
    loss.backward()
    tensors = {
        parameter_name: golden_models.compute_sketch(parameter.grad)
        for parameter_name, parameter in model[0].auto_model.named_parameters()
        if parameter.grad is not None
    }
    tensors |= {"vectors": torch.cat(vectors), "loss": loss.detach().reshape(1)}
    cases = [[text, model.preprocess([text])["input_ids"][0].tolist()] for text in TOKENIZER_CASES]
    save_file(tensors, path, metadata | {"token_ids": json.dumps(cases, separators=(",", ":"))})


def save_pipeline(
    directory: Path,
    encoder: transformers.PreTrainedModel,
    tokenizer: transformers.PreTrainedTokenizerBase,
    heads: list[torch.nn.Module],
    prompts: dict[str, str],
) -> None:
    with torch.no_grad():
        for parameter in encoder.parameters():  # norms and biases too
            parameter.add_(0.2 * torch.randn_like(parameter))
    with tempfile.TemporaryDirectory() as source:
        encoder.save_pretrained(source)
        tokenizer.save_pretrained(source)
        pipeline = [modules.Transformer(source, max_seq_length=100), *heads]
        model = SentenceTransformer(modules=pipeline, prompts=prompts).to(torch.bfloat16)
        model.save(str(directory), create_model_card=False)


def write_tiny_modernbert(directory: Path) -> None:
    """CLS pooling without Normalize, bf16, and a byte-level BPE with NFC and added tokens."""
    bpe = tokenizers.ByteLevelBPETokenizer(unicode_normalizer="nfc")
    bpe.train_from_iterator(TEXTS + TOKENIZER_CASES, 360, show_progress=False)
    bpe.add_tokens([" " * count for count in (2, 3, 8)])
    bpe.add_special_tokens([*SPECIAL_TOKENS, tokenizers.AddedToken("[MASK]", lstrip=True)])
    bpe.post_processor = tokenizers.processors.TemplateProcessing(
        single="[CLS] $A [SEP]",
        special_tokens=[(token, bpe.token_to_id(token)) for token in ("[CLS]", "[SEP]")],
    )
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(bpe.to_str()), pad_token="[PAD]"
    )
    unused_ids = dict.fromkeys(["bos_token_id", "eos_token_id", "cls_token_id", "sep_token_id"])
    config = transformers.ModernBertConfig(
        vocab_size=len(tokenizer), num_hidden_layers=4, local_attention=12, global_rope_theta=500.0,
        local_rope_theta=30.0, max_position_embeddings=128, pad_token_id=tokenizer.pad_token_id,
        **TINY_SIZES, **unused_ids,
    )  # fmt: skip
    prompts = {"query": "request: ", "document": "code: "}
    encoder = transformers.ModernBertModel(config)
    save_pipeline(directory, encoder, tokenizer, [modules.Pooling(32, "cls")], prompts)


def write_tiny_bert(directory: Path) -> None:
    """Max pooling, and fp16 shards with a task head's prefix and the names gamma and beta."""
    wordpiece = tokenizers.BertWordPieceTokenizer()
    wordpiece.train_from_iterator(TEXTS, 200, show_progress=False)
    tokenizer = transformers.BertTokenizer(wordpiece.get_vocab())
    config = transformers.BertConfig(
        vocab_size=len(tokenizer), num_hidden_layers=2, max_position_embeddings=128, **TINY_SIZES
    )
    encoder = transformers.BertModel(config)
    heads = [modules.Pooling(32, "max"), modules.Normalize()]
    save_pipeline(
        directory, encoder, tokenizer, heads, {"query": "query: ", "passage": "passage: "}
    )
    (directory / "model.safetensors").unlink()
    weights = {
        "bert."
        + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): value.half()
        for name, value in encoder.state_dict().items()
    }
    shards = {name: f"model-0000{1 + i % 2}-of-00002.safetensors" for i, name in enumerate(weights)}
    for shard in set(shards.values()):
        tensors = {name: value for name, value in weights.items() if shards[name] == shard}
        save_file(tensors, directory / shard, {"format": "pt"})
    index = {"metadata": {}, "weight_map": shards}
    (directory / "model.safetensors.index.json").write_text(json.dumps(index, indent=2))


if __name__ == "__main__":
    if len(sys.argv) >= 3:
        write_golden(Path(sys.argv[2]), sys.argv[1], sys.argv[3:])
    else:
        for model_name, write_model in (
            ("modernbert", write_tiny_modernbert),
            ("bert", write_tiny_bert),
        ):
            model_directory = golden_text.GOLDEN_DIRECTORY / model_name
            torch.manual_seed(36)
            write_model(model_directory)
            write_golden(model_directory.with_suffix(".safetensors"), str(model_directory), [])
