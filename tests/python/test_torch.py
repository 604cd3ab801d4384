"""rtlens.torch.GATv2Conv against PyG's. `--device cuda` runs these on a GPU."""

import copy
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch_geometric.nn import GATv2Conv as PygConv

from rtlens import InputError
from rtlens.torch import GATv2Conv, Graph

TOLERANCE = 1e-4
IN_CHANNELS, EDGE_DIM, TYPE_COUNT = 24, 8, 18


@pytest.fixture(autouse=True)
def device(request):
    torch.manual_seed(0)
    return torch.device(request.config.getoption("device"))


class Case:
    """A PyG layer, our copy of it, and a random graph with duplicate edges and self loops."""

    def __init__(self, device, node_count=50, edge_count=600, out_channels=32, heads=2, **settings):
        settings.setdefault("edge_dim", EDGE_DIM)
        self.reference = PygConv(IN_CHANNELS, out_channels, heads, **settings).to(device)
        if self.reference.bias is not None:
            torch.nn.init.normal_(self.reference.bias)
        self.layer = GATv2Conv.from_pyg(self.reference)
        self.x = torch.randn(node_count, IN_CHANNELS).to(device).requires_grad_()
        # The last node is isolated.
        self.edge_index = torch.randint(max(node_count - 1, 1), (2, edge_count)).to(device)
        self.edge_type = torch.randint(TYPE_COUNT, (edge_count,)).to(device)
        self.type_attr = None
        if settings["edge_dim"]:
            self.type_attr = torch.randn(TYPE_COUNT, EDGE_DIM).to(device).requires_grad_()
        self.graph = Graph(self.edge_index, node_count, self.edge_type, TYPE_COUNT)
        width = out_channels * (heads if self.layer.concat else 1)
        self.d_y = torch.randn(node_count, width).to(device)

    def compute_gradients(self, y, layer, x, type_attr):
        inputs = {"x": x, **dict(layer.named_parameters())}
        if type_attr is not None:
            inputs["type_attr"] = type_attr
        gradients = torch.autograd.grad(y, list(inputs.values()), self.d_y.to(y.dtype))
        return {"y": y.detach(), **dict(zip(inputs, gradients, strict=True))}

    def compute_actual(self, apply=None):
        y = (apply or self.layer)(self.x, self.graph, self.type_attr)
        return self.compute_gradients(y, self.layer, self.x, self.type_attr)

    def compute_expected(self):
        """Runs PyG in float64, so that the tolerance bounds only our error."""
        reference, x = copy.deepcopy(self.reference).double(), self.x.double()
        type_attr = None if self.type_attr is None else self.type_attr.double()
        y = reference(x, self.edge_index, None if type_attr is None else type_attr[self.edge_type])
        return self.compute_gradients(y, reference, x, type_attr)


def assert_close(actual, expected, tolerance=TOLERANCE):
    assert actual.keys() == expected.keys()
    for name, tensor in expected.items():
        torch.testing.assert_close(
            actual[name].double(),
            tensor.double(),
            rtol=tolerance,
            atol=tolerance,
            msg=lambda message, name=name: f"{name}: {message}",
        )


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"node_count": 279, "edge_count": 18_607, "out_channels": 64, "heads": 4},
        {"node_count": 40, "edge_count": 5000},
        {"node_count": 500, "edge_count": 300},
        {"edge_count": 0},
        {"node_count": 1, "edge_count": 3},
        {"out_channels": 16, "heads": 32},
        {"out_channels": 512, "heads": 1},
        {"out_channels": 7, "heads": 3},
        {"out_channels": 20, "concat": False, "residual": True},
        {"bias": False, "share_weights": True},
        {"edge_dim": None},
    ],
    ids=str,
)
def test_gatv2_equals_pyg(device, settings):
    case = Case(device, **settings)
    assert_close(case.compute_actual(), case.compute_expected())


def test_gatv2_accepts_an_empty_graph(device):
    actual = Case(device, node_count=0, edge_count=0).compute_actual()
    assert actual["y"].shape == (0, 64)
    assert not any(gradient.any() for gradient in actual.values())


def test_gatv2_groups_an_edge_index(device):
    case = Case(device)
    strided_index = case.edge_index.int().T.contiguous().T
    y = case.layer(case.x, strided_index, case.type_attr, case.edge_type.byte())
    assert torch.equal(y, case.compute_actual()["y"])


def test_gatv2_accepts_a_broadcast_gradient(device):
    case = Case(device, bias=False)
    case.d_y = torch.ones((), device=device).expand_as(case.d_y)
    assert_close(case.compute_actual(), case.compute_expected())


def test_gatv2_shares_state_dicts_with_pyg(device):
    case = Case(device, residual=True)
    case.layer.reset_parameters()
    case.reference.load_state_dict(case.layer.state_dict())
    assert_close(case.compute_actual(), case.compute_expected())


def test_gatv2_runs_under_autocast(device):
    case = Case(device, node_count=100, edge_count=8000, out_channels=64)
    with torch.autocast(device.type, torch.bfloat16):
        actual = case.compute_actual()
    for name, expected in case.compute_expected().items():
        assert (actual[name] - expected).norm() < 0.1 * expected.norm(), name


def test_gatv2_runs_under_compile(device):
    case = Case(device)
    compiled = torch.compile(lambda *inputs: 1 * case.layer(*inputs), backend="aot_eager")
    assert_close(case.compute_actual(compiled), case.compute_expected())


def test_gatv2_is_deterministic_across_threads(device):
    case = Case(device, node_count=200, edge_count=20_000)
    expected = case.compute_actual()
    with ThreadPoolExecutor(4) as executor:
        for actual in executor.map(lambda _: case.compute_actual(), range(8)):
            assert_close(actual, expected, tolerance=0)


def test_gatv2_replays_on_the_current_stream(device):
    if device.type != "cuda":
        pytest.skip("requires --device cuda")
    with torch.cuda.stream(stream := torch.cuda.Stream(device)):
        case = Case(device)
        case.compute_actual()
        # A launch on another stream, an allocation or a wait would fail or be missing in a replay.
        with torch.cuda.graph(cuda_graph := torch.cuda.CUDAGraph(), stream=stream):
            actual = case.compute_actual()
        case.x.detach().normal_()
        cuda_graph.replay()
        assert_close(actual, case.compute_expected())


def test_graph_survives_pickling(device):
    case = Case(device)
    expected = case.compute_actual()
    case.graph = pickle.loads(pickle.dumps(case.graph))
    assert_close(case.compute_actual(), expected, tolerance=0)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_graph_is_grouped_in_a_forked_process():
    edge_index = torch.randint(1000, (2, 400_000))
    Graph(edge_index, 1000)  # starts the thread pool
    process = multiprocessing.get_context("fork").Process(
        target=lambda: [Graph(edge_index, 1000) for _ in range(5)], daemon=True
    )
    process.start()
    process.join(timeout=120)
    assert process.exitcode == 0


@pytest.mark.parametrize(
    "message, arguments",
    [
        ("edge 1 is 1 -> 3 with type 0", ([[0, 1], [1, 3]], 3)),
        ("edge 0 is -1 -> 0", ([[-1], [0]], 3)),
        ("edge 0 is 4294967296 -> 0", ([[1 << 32], [0]], 3)),
        ("with type 2", ([[0], [1]], 3, [2], 2)),
        ("type_count is 33", ([[0], [1]], 3, [2], 33)),
        ("node_count is -1", ([[0], [1]], -1)),
        ("num_nodes is", ([[0], [1]], 1 << 64)),
        (r"edge_index has shape \[1, 2\]", ([[0, 1]], 3)),
        (r"edge_type has shape \[2\]", ([[0], [1]], 3, [0, 0])),
        ("edge_index is torch.float32", ([[0.0], [1.0]], 3)),
    ],
)
def test_graph_rejects_bad_edges(message, arguments):
    with pytest.raises(InputError, match=message):
        Graph(*(torch.tensor(a) if isinstance(a, list) else a for a in arguments))


def test_gatv2_rejects_mismatched_inputs(device):
    case = Case(device)
    for message, arguments in {
        "x has 49 rows": (case.x[1:], case.graph, case.type_attr),
        "x is torch.float64": (case.x.double(), case.graph, case.type_attr),
        "x is on meta": (case.x.to("meta"), case.graph),
        "type_attr has 17 rows": (case.x, case.graph, case.type_attr[1:]),
        "edge_dim is 8": (case.x, case.graph, case.type_attr[:, 1:]),
        "already has its edge types": (case.x, case.graph, case.type_attr, case.edge_type),
        "pass both": (case.x, case.edge_index, case.type_attr[case.edge_type]),
    }.items():
        with pytest.raises(InputError, match=message):
            case.layer(*arguments)
    case.layer.lin_r = torch.nn.Linear(IN_CHANNELS, 16, device=device)
    with pytest.raises(InputError, match=r"shape \[50, 16\]"):
        case.compute_actual()


@pytest.mark.parametrize(
    "name, value",
    [
        ("dropout", 0.1),
        ("negative_slope", 0.1),
        ("add_self_loops", False),
        ("fill_value", 1.0),
        ("aggr", "max"),
        ("flow", "target_to_source"),
        ("heads", 33),
        ("in_channels", (4, 8)),
    ],
)
def test_gatv2_rejects_unsupported_settings(name, value):
    with pytest.raises(InputError, match=f"{name} is"):
        GATv2Conv.from_pyg(PygConv(**{"in_channels": 4, "out_channels": 16, name: value}))
