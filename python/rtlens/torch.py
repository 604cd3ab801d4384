"""PyG's GATv2Conv on rtlens's fused kernels, for edge features that are categorical."""

from __future__ import annotations

import ctypes
import math
import threading
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional

from ._arrays import read_arrays
from ._library import InputError, check_integer, library, rtlens_gatv2_op

__all__ = ["GATv2Conv", "Graph"]

HEAD_SIZE_MULTIPLE, MAX_WIDTH = 16, 512
FLOAT_TYPES = (torch.float32, torch.bfloat16, torch.float16)

# The settings of PyG's layer that the kernels do not vary.
FIXED_SETTINGS = {
    "negative_slope": 0.2,
    "dropout": 0.0,
    "add_self_loops": True,
    "fill_value": "mean",
    "aggr": "sum",
    "flow": "source_to_target",
}


def _to_host_indices(name: str, tensor: Tensor) -> Tensor:
    if tensor.is_floating_point() or tensor.is_complex() or tensor.layout != torch.strided:
        raise InputError(f"{name} is {tensor.dtype}, {tensor.layout}; expected dense integers")
    return tensor.to("cpu", torch.int64).contiguous()


class Graph:
    """A graph's edges, grouped for the kernels. Build it once for all of a model's layers.

    `edge_index` is [2, edges], as in PyG. `edge_type` is [edges], with values below `num_types`.
    Grouping runs on the CPU; the result is on `device`, by default that of `edge_index`.
    """

    def __init__(
        self,
        edge_index: Tensor,
        num_nodes: int,
        edge_type: Tensor | None = None,
        num_types: int = 1,
        device: torch.device | str | None = None,
    ) -> None:
        if edge_index.dim() != 2 or len(edge_index) != 2:
            raise InputError(f"edge_index has shape {list(edge_index.shape)}; expected [2, edges]")
        edge_count = edge_index.shape[1]
        if edge_type is not None and edge_type.shape != (edge_count,):
            raise InputError(
                f"edge_type has shape {list(edge_type.shape)}; expected [{edge_count}]"
            )
        self.num_nodes = check_integer("num_nodes", num_nodes, ctypes.c_int64)
        self.num_types = check_integer("num_types", num_types, ctypes.c_int64)
        self.device = torch.device(edge_index.device if device is None else device)
        if self.device.type not in ("cpu", "cuda"):
            raise InputError(f"the device is {self.device}; expected cpu or cuda")
        host_index = _to_host_indices("edge_index", edge_index)
        host_types = None if edge_type is None else _to_host_indices("edge_type", edge_type)
        arrays = read_arrays(
            library.rtlens_gatv2_group_edges,
            self.num_nodes,
            self.num_types,
            host_index.data_ptr(),
            None if host_types is None else host_types.data_ptr(),
            edge_count,
            self.device.type != "cpu",
        )
        self._tensors = {name: torch.from_numpy(a).to(self.device) for name, a in arrays.items()}
        self._type_fractions = self._tensors.pop("type_fractions")
        self.device = self._type_fractions.device  # now with its index

    def _make_op(self) -> rtlens_gatv2_op:
        op = rtlens_gatv2_op(
            size=ctypes.sizeof(rtlens_gatv2_op),
            uses_cuda=self._type_fractions.is_cuda,
            node_count=self.num_nodes,
            type_count=self.num_types,
            edge_count=self._tensors["by_target.neighbors"].shape[0],
        )
        for name, tensor in self._tensors.items():
            adjacency, member = name.split(".")
            setattr(getattr(op, adjacency), member, tensor.data_ptr())
        return op


def _prepare_operand(tensor: Tensor) -> Tensor:
    """Returns `tensor` itself if it is fp32, contiguous and aligned, and otherwise a copy."""
    tensor = tensor.float().contiguous()
    return tensor.clone() if tensor.data_ptr() % 16 else tensor


class _HostWorkspace(threading.local):
    """Kept between calls, since the page faults of a fresh one cost as much as a small layer."""

    memory = torch.empty(0, dtype=torch.uint8, device="cpu")


_host_workspace = _HostWorkspace()


def _run_kernel(function: Any, op: rtlens_gatv2_op, device: torch.device) -> None:
    size = ctypes.c_size_t()
    if device.type == "cpu":
        function(op, None, size)
        if _host_workspace.memory.shape[0] < size.value:
            _host_workspace.memory = torch.empty(size.value, dtype=torch.uint8, device=device)
        function(op, _host_workspace.memory.data_ptr(), size)
        return
    with torch.cuda.device(device):
        op.stream = torch.cuda.current_stream(device).cuda_stream
        function(op, None, size)
        # The caching allocator reuses this memory only for later work on the same stream.
        workspace = torch.empty(size.value, dtype=torch.uint8, device=device)
        function(op, workspace.data_ptr(), size)


def _check_operands(graph: Graph, operands: tuple[Tensor, ...]) -> None:
    """The kernels read raw pointers, so nothing else checks devices and sizes."""
    width = operands[4].numel()
    row_counts = (graph.num_nodes,) * 3 + (graph.num_types, 1)
    for operand, row_count in zip(operands, row_counts):
        if operand.device != graph.device or operand.numel() != row_count * width:
            raise InputError(
                f"an operand has shape {list(operand.shape)} on {operand.device}; expected "
                f"[{row_count}, {width}] on the graph's device, {graph.device}"
            )


def _make_op(graph: Graph, allows_bf16: bool, *tensors: Tensor) -> rtlens_gatv2_op:
    op = graph._make_op()
    op.allows_bf16 = allows_bf16
    op.head_count, op.head_size = tensors[4].shape[1:]
    op.source, op.target, op.loop, op.table, op.attention, op.y, op.softmax_lse = (
        tensor.data_ptr() for tensor in tensors
    )
    return op


class _MessagePassing(torch.autograd.Function):
    """rtlens_gatv2_op. `operands` are its source, target, loop, table and attention."""

    @staticmethod
    def forward(context: Any, graph: Graph, allows_bf16: bool, *operands: Tensor) -> Tensor:
        _check_operands(graph, operands)
        operands = tuple(map(_prepare_operand, operands))
        y = torch.empty_like(operands[0])
        softmax_lse = y.new_empty(graph.num_nodes, operands[4].shape[1])
        op = _make_op(graph, allows_bf16, *operands, y, softmax_lse)
        _run_kernel(library.rtlens_gatv2_forward, op, graph.device)
        context.graph, context.allows_bf16 = graph, allows_bf16
        context.save_for_backward(*operands, y, softmax_lse)
        return y

    @staticmethod
    @once_differentiable
    def backward(context: Any, d_y: Tensor) -> tuple[Tensor | None, ...]:
        # A saved-tensor hook may have moved the tensors since the forward pass.
        tensors = tuple(map(_prepare_operand, context.saved_tensors))
        d_y = _prepare_operand(d_y)
        gradients = (*map(torch.empty_like, tensors[:4]), torch.zeros_like(tensors[4]))
        op = _make_op(context.graph, context.allows_bf16, *tensors)
        op.d_y, op.d_source, op.d_target, op.d_loop, op.d_table, op.d_attention = (
            tensor.data_ptr() for tensor in (d_y, *gradients)
        )
        _run_kernel(library.rtlens_gatv2_backward, op, context.graph.device)
        return None, None, *gradients


class GATv2Conv(nn.Module):
    """torch_geometric.nn.GATv2Conv, with the same arguments and state_dict.

    Where PyG takes `edge_attr = type_attr[edge_type]`, this layer takes the two factors, and never
    stores a tensor per edge. `settings` may repeat FIXED_SETTINGS; any other value is an error.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        heads: int = 1,
        concat: bool = True,
        *,
        edge_dim: int | None = None,
        bias: bool = True,
        share_weights: bool = False,
        residual: bool = False,
        **settings: Any,
    ) -> None:
        super().__init__()
        for name, value in settings.items():
            if name not in FIXED_SETTINGS:
                raise TypeError(f"GATv2Conv() got an unexpected keyword argument {name!r}")
            if name == "aggr" and value == "add":  # PyG's alias
                continue
            if isinstance(value, Tensor) or value != FIXED_SETTINGS[name]:
                raise InputError(f"{name} is {value!r}; only {FIXED_SETTINGS[name]!r} is supported")
        if not isinstance(in_channels, int) or in_channels < 1:
            raise InputError(f"in_channels is {in_channels!r}; expected a positive integer")
        self._padding = -out_channels % HEAD_SIZE_MULTIPLE
        if min(heads, out_channels) < 1 or heads * (out_channels + self._padding) > MAX_WIDTH:
            raise InputError(
                f"heads is {heads} and out_channels is {out_channels}; expected a product from 1 "
                f"to {MAX_WIDTH}, after padding out_channels to a multiple of {HEAD_SIZE_MULTIPLE}"
            )
        self.in_channels, self.out_channels, self.heads = in_channels, out_channels, heads
        self.concat, self.edge_dim, self.share_weights = concat, edge_dim, share_weights
        width = heads * out_channels
        output_size = width if concat else out_channels
        self.lin_l = nn.Linear(in_channels, width, bias)
        self.lin_r = self.lin_l if share_weights else nn.Linear(in_channels, width, bias)
        self.att = nn.Parameter(torch.empty(1, heads, out_channels))
        self.lin_edge = None if edge_dim is None else nn.Linear(edge_dim, width, bias=False)
        self.res = nn.Linear(in_channels, output_size, bias=False) if residual else None
        self.bias = nn.Parameter(torch.empty(output_size)) if bias else None
        self.reset_parameters()

    @classmethod
    def from_pyg(cls, layer: nn.Module) -> GATv2Conv:
        """Returns a layer with a PyG layer's settings and a copy of its parameters."""
        result = cls(
            layer.lin_l.weight.shape[1] if layer.in_channels == -1 else layer.in_channels,
            layer.out_channels,
            layer.heads,
            layer.concat,
            edge_dim=layer.edge_dim,
            bias=layer.bias is not None,
            share_weights=layer.share_weights,
            residual=layer.res is not None,
            **{name: getattr(layer, name) for name in FIXED_SETTINGS},
        )
        result.to(layer.att).load_state_dict(layer.state_dict())
        return result.train(layer.training)

    def reset_parameters(self) -> None:
        """Initializes the parameters from PyG's distributions."""
        for linear in self.children():
            linear.reset_parameters()
            nn.init.xavier_uniform_(linear.weight)
        bound = math.sqrt(6 / (self.heads + self.out_channels))
        nn.init.uniform_(self.att, -bound, bound)
        if self.bias is not None:
            nn.init.zeros_(self.bias)

    def extra_repr(self) -> str:
        return f"{self.in_channels}, {self.out_channels}, heads={self.heads}"

    def forward(
        self,
        x: Tensor,
        edge_index: Tensor | Graph,
        type_attr: Tensor | None = None,
        edge_type: Tensor | None = None,
    ) -> Tensor:
        """`x` is [nodes, in_channels] and `type_attr` is [types, edge_dim].

        `edge_index` is a Graph, or a [2, edges] tensor that is grouped with `edge_type` first.
        """
        if torch.compiler.is_compiling():  # TorchDynamo cannot trace ctypes
            return torch.compiler.disable(self._apply_layer)(x, edge_index, type_attr, edge_type)
        return self._apply_layer(x, edge_index, type_attr, edge_type)

    def _check_inputs(self, x: Tensor, type_attr: Tensor | None) -> None:
        if x.dim() != 2 or x.dtype not in FLOAT_TYPES:
            raise InputError(
                f"x is {x.dtype} with shape {list(x.shape)}; expected float32, bfloat16 or "
                f"float16 with shape [nodes, {self.in_channels}]"
            )
        if type_attr is not None and type_attr.shape[1:] != (self.edge_dim,):
            raise InputError(
                f"type_attr has shape {list(type_attr.shape)}, but edge_dim is {self.edge_dim}; "
                "expected [types, edge_dim]"
            )

    def _apply_layer(
        self, x: Tensor, edges: Tensor | Graph, type_attr: Tensor | None, edge_type: Tensor | None
    ) -> Tensor:
        self._check_inputs(x, type_attr)
        graph = _resolve_graph(x, edges, type_attr, edge_type)
        source = self.lin_l(x)
        target = source if self.share_weights else self.lin_r(x)
        if type_attr is None or self.lin_edge is None:
            table = source.new_zeros(graph.num_types, source.shape[1])
            loop = torch.zeros_like(source)
        else:
            table = self.lin_edge(type_attr)
            # PyG gives a self loop the mean of the incoming edges' features; lin_edge is linear.
            loop = graph._type_fractions @ table.float()
        operands = [source, target, loop, table, self.att]
        if self._padding:  # channels of zeros change no score
            operands = [
                functional.pad(o.reshape(len(o), self.heads, self.out_channels), (0, self._padding))
                for o in operands
            ]
        y = _MessagePassing.apply(graph, source.dtype == torch.bfloat16, *operands)
        if self._padding:
            y = y[..., : self.out_channels].flatten(1)
        if not self.concat:
            y = y.view(len(y), self.heads, self.out_channels).mean(1)
        y = y.to(x.dtype)
        if self.res is not None:
            y = y + self.res(x)
        return y if self.bias is None else y + self.bias


def _resolve_graph(
    x: Tensor, edges: Tensor | Graph, type_attr: Tensor | None, edge_type: Tensor | None
) -> Graph:
    if not isinstance(edges, Graph):
        if (type_attr is None) != (edge_type is None):
            raise InputError(
                "with an edge_index tensor, pass both type_attr and edge_type, or neither"
            )
        return Graph(edges, len(x), edge_type, 1 if type_attr is None else len(type_attr), x.device)
    if edge_type is not None:
        raise InputError("edge_type is not None; a Graph already has its edge types")
    if x.device != edges.device:
        raise InputError(f"x is on {x.device}; the graph is on {edges.device}")
    if x.shape[0] != edges.num_nodes:
        raise InputError(f"x has {len(x)} rows; the graph has {edges.num_nodes} nodes")
    if type_attr is not None and type_attr.shape[0] != edges.num_types:
        raise InputError(
            f"type_attr has {len(type_attr)} rows; the graph has {edges.num_types} types"
        )
    return edges
