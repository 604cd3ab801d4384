"""The ModernBERT fine-tuning step in PyTorch, packed as in peer_packed.py.

transformers' own ModernBERT unpads only with FlashAttention on a GPU.
"""

from collections.abc import Iterator

import torch
from peer_packed import (
    MAX_TOKENS,
    PackedBatch,
    compute_attention,
    compute_ranking_loss,
    time_packed_step,
)
from peer_record import Record
from timing import Timing
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoConfig, AutoTokenizer


class PackedModernBert(nn.Module):
    """ModernBERT with the record's weights, mean pooling, and dropout where rtlens has it."""

    def __init__(self, record: Record) -> None:
        super().__init__()
        self.config = AutoConfig.from_pretrained(record.metadata["model"])
        weights = record.get_tensors("weight.")
        self.weights = nn.ParameterDict({n.replace(".", "/"): w for n, w in weights.items()})
        self.dropout = record.metadata["dropout"]
        self.head_size = self.config.hidden_size // self.config.num_attention_heads
        exponents = torch.arange(0, self.head_size, 2) / self.head_size
        self.angles = {
            kind: torch.outer(torch.arange(MAX_TOKENS), rope["rope_theta"] ** -exponents).to(
                record.device
            )
            for kind, rope in self.config.rope_parameters.items()
        }

    def apply_norm(self, x: Tensor, name: str) -> Tensor:
        weight = self.weights[f"{name}/weight"]
        return functional.layer_norm(x, weight.shape, weight, None, self.config.norm_eps)

    def apply_linear(self, x: Tensor, name: str) -> Tensor:
        return functional.linear(x, self.weights[f"{name}/weight"])

    def apply_dropout(self, x: Tensor) -> Tensor:
        return functional.dropout(x, self.dropout, self.training)

    def attend(self, qkv: Tensor, batch: PackedBatch, kind: str) -> Tensor:
        queries_and_keys, values = qkv.unflatten(1, (3, -1, self.head_size)).split([2, 1], dim=1)
        angles = self.angles[kind][batch.positions, None, None]
        cosines, sines = angles.cos().to(qkv.dtype), angles.sin().to(qkv.dtype)
        first, second = queries_and_keys.chunk(2, dim=-1)
        rotated = torch.cat(
            [first * cosines - second * sines, second * cosines + first * sines], -1
        )
        window = self.config.sliding_window if kind == "sliding_attention" else None
        dropout = self.dropout if self.training else 0.0
        return compute_attention(torch.cat([rotated, values], 1), batch, dropout, window).flatten(1)

    def forward(self, batch: PackedBatch) -> Tensor:
        """Returns the multiple-negatives ranking loss."""
        x = functional.embedding(batch.ids, self.weights["embeddings/tok_embeddings/weight"])
        x = self.apply_dropout(self.apply_norm(x, "embeddings/norm"))
        for index, kind in enumerate(self.config.layer_types):
            layer = f"layers/{index}"
            y = self.apply_norm(x, f"{layer}/attn_norm") if index else x
            y = self.attend(self.apply_linear(y, f"{layer}/attn/Wqkv"), batch, kind)
            x = x + self.apply_dropout(self.apply_linear(y, f"{layer}/attn/Wo"))
            y = self.apply_linear(self.apply_norm(x, f"{layer}/mlp_norm"), f"{layer}/mlp/Wi")
            inputs, gates = y.chunk(2, dim=-1)
            y = self.apply_linear(functional.gelu(inputs) * gates, f"{layer}/mlp/Wo")
            x = x + self.apply_dropout(y)
        return compute_ranking_loss(batch.mean_pool @ self.apply_norm(x, "final_norm"))


def time_text_step(record: Record, use_compile: bool) -> Iterator[Timing]:
    batch = PackedBatch(record, AutoTokenizer.from_pretrained(record.metadata["model"]))
    return time_packed_step(record, PackedModernBert(record), batch, use_compile)
