"""Writes the golden files that check our models against transformers, PyG and PyTorch.

python tests/peers/golden_models.py tests/golden
"""

import json
import sys
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch.nn import functional
from torch_geometric.nn import GATv2Conv
from transformers import AutoModel, AutoTokenizer

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
SKETCH_SIZE = 61

REQUESTS = [
    "Hold the kettle's heater off until the lid switch has been closed for a second",
    "[gate] A coin that arrives during reset must not unlock the gate\n\nSeen on the bench.",
    "Widen the stroke counter",
    "Ring the bell for every floor that the lift passes, " * 3,
]
BLOCKS = [
    "assign heater_en = lid_closed_q & ~dry_i & (temperature < goal);",
    "always_ff @(posedge clk or negedge rst_n) begin\n  if (!rst_n) credit <= 1'b0;\n"
    "  else if (coin) credit <= 1'b1;\nend",
    "assign strokes_d = strokes_q + 8'd1;",
    # Longer than 384 tokens, so that it is truncated.
    "always_comb begin\n"
    + "".join(f"  ring[{i}] = floor_q == {i} && moving;\n" for i in range(40))
    + "end",
]


def compute_sketch(tensor: torch.Tensor) -> torch.Tensor:
    """Returns a count sketch of `tensor` with SKETCH_SIZE buckets; it preserves relative error."""
    flat = tensor.detach().flatten().double()
    index = torch.arange(len(flat))
    signs = 1 - 2 * ((index * 2654435761 >> 16) & 1)
    buckets = torch.zeros(SKETCH_SIZE, dtype=torch.float64)
    return buckets.index_add_(0, index % SKETCH_SIZE, flat * signs).float()


def write_text_encoder(path: Path, name: str) -> None:
    model = AutoModel.from_pretrained(name).eval()
    tokenizer = AutoTokenizer.from_pretrained(name)
    texts = REQUESTS + BLOCKS
    batch = tokenizer(texts, padding=True, truncation=True, max_length=384, return_tensors="pt")
    mask = batch["attention_mask"].unsqueeze(-1)
    vectors = functional.normalize((model(**batch).last_hidden_state * mask).sum(1) / mask.sum(1))
    request_count = len(REQUESTS)
    # Each request is paired with the next one's block, so that the loss is far from its minimum.
    scores = vectors[:request_count] @ vectors[request_count:].T / 0.05
    loss = functional.cross_entropy(scores, (torch.arange(request_count) + 1) % request_count)
    loss.backward()
    tensors = {n: compute_sketch(p.grad) for n, p in model.named_parameters() if p.grad is not None}
    if model.config.model_type == "roberta":  # rtlens omits the padding rows
        rows = model.embeddings.position_embeddings.weight.grad[model.config.pad_token_id + 1 :]
        tensors["embeddings.position_embeddings.weight"] = compute_sketch(rows)
    tensors |= {"vectors": vectors.detach(), "loss": loss.detach().reshape(1)}
    save_file(tensors, path, {"texts": json.dumps(texts)})


def write_minilm(path: Path) -> None:
    write_text_encoder(path, MODEL)


def write_gatv2(path: Path) -> None:
    node_count, type_count, hidden_size, heads, edge_size, edge_count = 23, 5, 32, 2, 8, 300
    layer = GATv2Conv(hidden_size, hidden_size // heads, heads=heads, edge_dim=edge_size)
    # The last three nodes have no incoming edges; self-loops and duplicate edges are frequent.
    edge_index = torch.stack(
        [torch.randint(node_count - 1, (edge_count,)), torch.randint(node_count - 3, (edge_count,))]
    )
    edge_types = torch.randint(type_count, (edge_count,))
    inputs = {
        "x": torch.randn(node_count, hidden_size),
        "types": torch.randn(type_count, edge_size),
    }
    for value in inputs.values():
        value.requires_grad_()
    y = layer(inputs["x"], edge_index, inputs["types"][edge_types])
    d_y = torch.randn_like(y)
    y.backward(d_y)

    parameters = {f"layer.{n}": p for n, p in layer.named_parameters() if n != "bias"}
    parameters |= {f"input.{n}": p for n, p in inputs.items()}
    tensors = {"y": y.detach(), "d_y": d_y, "edges": torch.vstack([edge_index, edge_types]).float()}
    for name, value in parameters.items():
        shape = (heads, -1) if name == "layer.att" else value.shape
        tensors[name] = value.detach().reshape(shape)
        tensors[f"gradient.{name}"] = value.grad.reshape(shape)
    save_file(tensors, path)


def write_optimizer(path: Path) -> None:
    """A linear layer under both losses (the paper's equations 5 and 1), for ten AdamW steps."""
    step_count, warmup_steps = 10, 3
    layer = torch.nn.Linear(6, 9)
    x = torch.randn(5, 6)
    labels = torch.tensor([[(row + column) % 3 for column in range(9)] for row in range(5)])
    tensors = {f"layer.{n}": p.detach().clone() for n, p in layer.named_parameters()}
    groups = [{"params": [layer.weight]}, {"params": [layer.bias], "weight_decay": 0.0}]
    adamw = torch.optim.AdamW(groups, lr=0.05, weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        adamw,
        lambda s: (
            (s + 1) / warmup_steps
            if s < warmup_steps
            else (step_count - s) / (step_count - warmup_steps)
        ),
    )
    losses = []
    for _ in range(step_count):
        loss = torch.zeros(1)
        for scores, row in zip(layer(x), labels, strict=True):
            positives, negatives = scores[row == 2], scores[row == 1]
            candidates = torch.hstack([positives[:, None], negatives.expand(len(positives), -1)])
            loss = loss - functional.log_softmax(candidates / 0.2, 1)[:, 0].mean() / len(x)
            loss = loss + (0.5 - positives[:, None] + negatives).relu().mean() / len(x)
        adamw.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(layer.parameters(), 2.5)
        adamw.step()
        schedule.step()
        losses.append(loss.detach())
    tensors |= {f"trained.layer.{n}": p.detach() for n, p in layer.named_parameters()}
    save_file(tensors | {"x": x, "labels": labels.float(), "losses": torch.cat(losses)}, path)


if __name__ == "__main__":
    for name, write in {
        "minilm": write_minilm,
        "gatv2": write_gatv2,
        "optimiser": write_optimizer,
    }.items():
        torch.manual_seed(36)
        write(Path(sys.argv[1]) / f"{name}.safetensors")
