"""GATv2, the local encoder and GLIDE in PyG, eager and compiled, with rtlens's tensor names."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
from peer_record import Record
from timing import Timing
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.data import Batch, Data
from torch_geometric.nn import GATv2Conv, global_mean_pool

HEAD_COUNT, EDGE_SIZE, TEXT_SIZE, TIMING_COUNT, TEMPERATURE = 4, 32, 384, 3, 0.07
EAGER, COMPILED = "PyG eager", "PyG compiled"


def make_convolution(hidden_size: int) -> nn.Module:
    layer = GATv2Conv(hidden_size, hidden_size // HEAD_COUNT, HEAD_COUNT, edge_dim=EDGE_SIZE)
    layer.bias = None  # redundant with the bias of lin_l
    return layer


def make_embedding(record: Record, name: str) -> nn.Module:
    return nn.Embedding(*record.tensors[f"weight.{name}.weight"].shape)


def split_edges(edges: Tensor) -> dict[str, Tensor]:
    return {"edge_index": edges[:, :2].T.long().contiguous(), "types": edges[:, 2].long()}


class Layer(nn.Module):
    def __init__(self, record: Record) -> None:
        super().__init__()
        inputs = record.get_tensors("weight.input.")
        self.layer = make_convolution(inputs["x"].shape[1])
        self.input = nn.ParameterDict(inputs)


def apply_layer(model: Layer, x: Tensor, edge_index: Tensor, types: Tensor) -> Tensor:
    return model.layer(x, edge_index, functional.embedding(types, model.input["types"]))


# Dynamic shapes let every graph reuse one compilation.
torch._dynamo.config.force_parameter_static_shapes = False
torch._dynamo.config.capture_dynamic_output_shape_ops = True
apply_compiled = torch.compile(apply_layer, dynamic=True)


def time_gatv2(record: Record, use_compile: bool) -> Iterator[Timing]:
    model = record.load_weights(Layer(record))
    inputs = {"x": model.input["x"], **split_edges(record.tensors["edges"])}

    def run_step(apply: Callable[..., Tensor]) -> None:
        with record.autocast():
            y = apply(model, **inputs)
        y.backward(record.tensors["d_y"].to(y.dtype))

    y = apply_layer(model, **inputs)
    y.backward(record.tensors["d_y"])
    record.check_tensor("y", y)
    record.check_gradients(model)
    yield record.time_call(EAGER, partial(run_step, apply_layer), warmup_count=0)
    if use_compile:
        yield record.time_call(COMPILED, partial(run_step, apply_compiled))


class Network(nn.Module):
    def __init__(self, record: Record) -> None:
        super().__init__()
        hidden_size, input_size = record.tensors["weight.input.weight"].shape
        layer_count = len(record.get_tensors("weight.norms.")) // 2
        self.roles, self.timings = (
            make_embedding(record, "roles"),
            make_embedding(record, "timings"),
        )
        self.input, self.input_norm = nn.Linear(input_size, hidden_size), nn.LayerNorm(hidden_size)
        self.layers = nn.ModuleList(make_convolution(hidden_size) for _ in range(layer_count))
        self.norms = nn.ModuleList(nn.LayerNorm(hidden_size) for _ in range(layer_count))
        self.dropout = nn.Dropout(record.metadata["dropout"])

    def propagate(self, x: Tensor, edge_index: Tensor, types: Tensor) -> Tensor:
        edges = torch.hstack(
            [self.roles(types // TIMING_COUNT), self.timings(types % TIMING_COUNT)]
        )
        h = self.input_norm(self.dropout(self.input(x)))
        for layer, norm in zip(self.layers, self.norms, strict=True):
            h = norm(self.dropout(functional.elu(layer(h, edge_index, edges))) + h)
        return h


class LocalEncoder(Network):
    def __init__(self, record: Record) -> None:
        super().__init__(record)
        for name in ("names", "categories", "operators", "widths"):
            self.add_module(name, make_embedding(record, name))
        self.projection = nn.Linear(self.input.out_features, TEXT_SIZE, bias=False)

    def compute_loss(self, graphs: list[Data], requests: Tensor) -> Tensor:
        batch = Batch.from_data_list(graphs).to(requests.device)
        name, category, operator, width = batch.x.T
        bucket = torch.where(name > 0, 1 + name % (self.names.num_embeddings - 1), 0)
        scale = torch.where(width > 0, torch.log2(1.0 + width) / 5, 1.0)
        embeddings = [self.names(bucket), self.categories(category), self.operators(operator)]
        x = torch.hstack([*embeddings, self.widths((width > 0).long()) * scale[:, None]])
        h = self.propagate(x, batch.edge_index, batch.types)
        blocks = functional.normalize(
            self.projection(global_mean_pool(h, batch.batch, len(graphs)))
        )
        targets = torch.arange(len(graphs), device=requests.device)
        return functional.cross_entropy(requests @ blocks.T / TEMPERATURE, targets)


class Glide(Network):
    def __init__(self, record: Record) -> None:
        super().__init__(record)
        head_size = len(record.tensors["weight.block_head.weight"])
        self.output = nn.Linear(self.input.out_features, TEXT_SIZE)
        self.block_head = nn.Linear(TEXT_SIZE, head_size, bias=False)
        self.request_head = nn.Linear(TEXT_SIZE, head_size, bias=False)
        self.block_vectors = record.tensors["blocks"].cpu()

    def compute_loss(self, graphs: list[Data], requests: Tensor) -> Tensor:
        batch = Batch.from_data_list(graphs).to(requests.device)
        vectors = self.block_vectors[: 2 * batch.num_nodes].to(requests.device)
        text, local = (vectors * TEXT_SIZE**0.5).chunk(2)
        context = self.propagate(torch.hstack([text, local]), batch.edge_index, batch.types)
        blocks = functional.normalize(self.block_head(text + self.output(context)))
        scores = functional.normalize(self.request_head(requests)) @ blocks.T / TEMPERATURE
        in_own_graph = batch.batch == torch.arange(len(graphs), device=requests.device)[:, None]
        positives = in_own_graph & batch.is_positive
        negatives = scores.masked_fill(~in_own_graph | positives, -torch.inf).logsumexp(
            1, keepdim=True
        )
        return (
            (functional.softplus(negatives - scores) * positives).sum(1) / positives.sum(1)
        ).mean()


def time_graph_training(
    record: Record, model: nn.Module, node_data: list[Data], batch_size: int, use_compile: bool
) -> Iterator[Timing]:
    graphs = [
        graph.update(split_edges(record.tensors[f"edges.{i}"].cpu()))
        for i, graph in enumerate(node_data)
    ]
    requests = record.tensors["requests"]
    loss_functions: list[Callable[[], Tensor]] = [
        partial(model.compute_loss, graphs[i : i + batch_size], requests[i : i + batch_size])
        for i in range(0, len(graphs), batch_size)
    ]
    record.check_training(record.load_weights(model), loss_functions[0])
    record.check_gradients(model)
    yield record.time_training(EAGER, model, loss_functions)
    if use_compile:
        torch.compiler.reset()
        model.propagate = torch.compile(model.propagate, dynamic=True)
        yield record.time_training(COMPILED, model, loss_functions)


def time_local_steps(record: Record, use_compile: bool) -> Iterator[Timing]:
    nodes = [Data(x=torch.tensor(rows)) for rows in record.metadata["nodes"]]
    return time_graph_training(record, LocalEncoder(record), nodes, 64, use_compile)


def time_glide_steps(record: Record, use_compile: bool) -> Iterator[Timing]:
    nodes = []
    for snapshot in record.metadata["snapshots"]:
        is_positive = torch.zeros(snapshot["blocks"], dtype=torch.bool)
        is_positive[snapshot["answers"]] = True
        nodes.append(Data(is_positive=is_positive, num_nodes=len(is_positive)))
    return time_graph_training(record, Glide(record), nodes, 8, use_compile)
