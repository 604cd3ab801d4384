"""The MiniLM fine-tuning step in PyTorch without padding: the fastest peer that we know of.

Tokens are packed and AdamW is fused. A GPU also gets FlashAttention, bf16 autocast, torch.compile
and a CUDA graph. Tokenization is not timed here, although it is for rtlens.
"""

from collections.abc import Callable, Iterator

import torch
from peer_record import Record
from timing import Timing
from torch import Tensor, nn
from torch.nn import functional
from transformers import BertTokenizer, PreTrainedTokenizerBase

HIDDEN_SIZE, HEAD_COUNT, LAYER_COUNT, MAX_TOKENS = 384, 12, 6, 384
NAME = "packed PyTorch"


class PackedBatch:
    def __init__(self, record: Record, tokenizer: PreTrainedTokenizerBase) -> None:
        ids = tokenizer(record.metadata["texts"], truncation=True, max_length=MAX_TOKENS)[
            "input_ids"
        ]
        self.lengths = [len(sequence) for sequence in ids]
        with torch.device(record.device):
            lengths = torch.tensor(self.lengths)
            self.ids = torch.tensor([token for sequence in ids for token in sequence])
            self.positions = torch.cat([torch.arange(length) for length in self.lengths])
            self.offsets = functional.pad(lengths.cumsum(0), (1, 0)).int()
            self.mean_pool = torch.diag(1 / lengths).repeat_interleave(lengths, dim=1)


def make_window_mask(length: int, window: int | None, device: torch.device) -> Tensor | None:
    if window is None or length <= window + 1:
        return None
    return torch.ones(length, length, dtype=torch.bool, device=device).triu(-window).tril(window)


def compute_attention(
    qkv: Tensor, batch: PackedBatch, dropout: float, window: int | None = None
) -> Tensor:
    """`qkv` is [tokens, 3, heads, head_size]. FlashAttention has no fp32 kernel."""
    if qkv.is_cuda and qkv.dtype == torch.bfloat16:
        return torch.ops.aten._flash_attention_forward(
            *qkv.unbind(1), batch.offsets, batch.offsets, MAX_TOKENS, MAX_TOKENS, dropout, False,
            False, window_size_left=window, window_size_right=window,
        )[0]  # fmt: skip
    outputs = [
        functional.scaled_dot_product_attention(
            *part.permute(1, 2, 0, 3)[:, None],
            make_window_mask(len(part), window, qkv.device),
            dropout_p=dropout,
        )
        for part in qkv.split(batch.lengths)
    ]
    return torch.cat([output[0].transpose(0, 1) for output in outputs])


def compute_ranking_loss(pooled: Tensor) -> Tensor:
    vectors = functional.normalize(pooled.float())
    scores = 20 * vectors[0::2] @ vectors[1::2].T
    return functional.cross_entropy(scores, torch.arange(len(scores), device=pooled.device))


class PackedBert(nn.Module):
    """BERT with the record's weights; each layer's query, key and value are concatenated."""

    def __init__(self, record: Record) -> None:
        super().__init__()
        weights = record.get_tensors("weight.")
        for name in [name for name in weights if ".query." in name]:
            parts = [weights.pop(name.replace("query", part)) for part in ("query", "key", "value")]
            weights[name.replace("query", "qkv")] = torch.cat(parts)
        self.weights = nn.ParameterDict({n.replace(".", "/"): w for n, w in weights.items()})
        self.dropout = record.metadata["dropout"]

    def get_weights(self, name: str) -> tuple[Tensor, Tensor]:
        return self.weights[f"{name}/weight"], self.weights[f"{name}/bias"]

    def apply_norm(self, x: Tensor, name: str) -> Tensor:
        weight, bias = self.get_weights(f"{name}/LayerNorm")
        return functional.layer_norm(x, [HIDDEN_SIZE], weight, bias, 1e-12)

    def add_sublayer(self, x: Tensor, residual: Tensor, name: str) -> Tensor:
        x = functional.linear(x, *self.get_weights(f"{name}/dense"))
        return self.apply_norm(functional.dropout(x, self.dropout, self.training) + residual, name)

    def forward(self, batch: PackedBatch) -> Tensor:
        """Returns the multiple-negatives ranking loss."""
        x = functional.embedding(batch.ids, self.weights["embeddings/word_embeddings/weight"])
        positions = self.weights["embeddings/position_embeddings/weight"]
        x = x + functional.embedding(batch.positions, positions)
        x = x + self.weights["embeddings/token_type_embeddings/weight"][0]
        x = functional.dropout(self.apply_norm(x, "embeddings"), self.dropout, self.training)
        for layer in (f"encoder/layer/{index}" for index in range(LAYER_COUNT)):
            qkv = functional.linear(x, *self.get_weights(f"{layer}/attention/self/qkv"))
            qkv = qkv.unflatten(1, (3, HEAD_COUNT, -1))
            y = compute_attention(qkv, batch, self.dropout if self.training else 0.0).flatten(1)
            x = self.add_sublayer(y, x, f"{layer}/attention/output")
            y = functional.linear(x, *self.get_weights(f"{layer}/intermediate/dense"))
            x = self.add_sublayer(functional.gelu(y), x, f"{layer}/output")
        return compute_ranking_loss(batch.mean_pool @ x)


def time_text_step(record: Record, use_compile: bool) -> Iterator[Timing]:
    vocabulary = record.metadata["vocabulary"].removesuffix("\n").split("\n")
    tokenizer = BertTokenizer({token: index for index, token in enumerate(vocabulary)})
    return time_packed_step(record, PackedBert(record), PackedBatch(record, tokenizer), use_compile)


def time_packed_step(
    record: Record, model: nn.Module, batch: PackedBatch, use_compile: bool
) -> Iterator[Timing]:
    with torch.no_grad():
        record.check_tensor("loss", model.eval()(batch))
    if record.device == "cpu":
        yield record.time_training(NAME, model, [lambda: model(batch)])
        return
    forwards: dict[str, Callable[[], Tensor]] = {NAME: lambda: model(batch)}
    if use_compile:
        compiled = torch.compile(model)
        forwards[f"{NAME} compiled"] = lambda: compiled(batch)
    for name, forward in forwards.items():
        yield record.time_training(f"{name}, CUDA graph", model, [forward], use_cuda_graph=True)
