"""MiniLM in sentence-transformers and in ONNX Runtime, with the same weights as rtlens."""

import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import torch
from peer_record import TOLERANCE, Record, assert_close
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import losses, modules
from sentence_transformers.util import batch_to_device
from timing import Timing
from torch import Tensor
from transformers import BertConfig, BertModel, BertTokenizer

NAME = "sentence-transformers"
HIDDEN_SIZE, HEAD_COUNT, MAX_TOKENS = 384, 12, 384
QUANTIZED_TOLERANCE = 0.5  # for ONNX Runtime's int8; different texts still exceed it

Encode = Callable[[list[str]], Tensor]


def load_model(record: Record) -> SentenceTransformer:
    config = BertConfig(
        hidden_size=HIDDEN_SIZE,
        num_hidden_layers=6,
        num_attention_heads=HEAD_COUNT,
        intermediate_size=1536,
    )
    vocabulary = record.metadata["vocabulary"].removesuffix("\n").split("\n")
    with tempfile.TemporaryDirectory() as directory:
        record.load_weights(BertModel(config, add_pooling_layer=False)).save_pretrained(directory)
        BertTokenizer({token: i for i, token in enumerate(vocabulary)}).save_pretrained(directory)
        settings = {"add_pooling_layer": False, "attn_implementation": "sdpa"}
        encoder = modules.Transformer(directory, max_seq_length=MAX_TOKENS, model_kwargs=settings)
    pipeline = [encoder, modules.Pooling(HIDDEN_SIZE), modules.Normalize()]
    return SentenceTransformer(modules=pipeline, device=record.device)


def time_text_step(record: Record, use_compile: bool) -> Iterator[Timing]:
    model = load_model(record)
    ranking_loss = losses.MultipleNegativesRankingLoss(model, scale=20)

    def compute_loss(texts: list[str]) -> Tensor:
        features = [batch_to_device(model.preprocess(texts[i::2]), record.device) for i in (0, 1)]
        return ranking_loss(features, None)

    texts = record.metadata["texts"]
    loss_functions: list[Callable[[], Tensor]] = [
        partial(compute_loss, texts[i : i + 64]) for i in range(0, len(texts), 64)
    ]
    record.check_training(model, loss_functions[0])
    record.check_gradients(model[0].auto_model)
    yield record.time_training(NAME, model, loss_functions)
    if use_compile:
        model[0].auto_model.compile(dynamic=True)
        yield record.time_training(f"{NAME} compiled", model, loss_functions)


@cache
def get_onnx_directory() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


class TokenEncoder(torch.nn.Module):
    def __init__(self, bert: BertModel) -> None:
        super().__init__()
        self.bert = bert

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        padding = (1.0 - mask[:, None, None, :].float()) * -10000.0
        return self.bert(input_ids=ids, attention_mask=padding).last_hidden_state


def export_onnx(model: SentenceTransformer, precision: str) -> Path:
    """Exports `model` with ONNX Runtime's BERT fusions and dynamic quantization."""
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    directory = Path(get_onnx_directory().name)
    if not (directory / "int8").exists():
        example = (torch.ones(2, 8, dtype=torch.long), torch.tril(torch.ones(2, 8).long(), 6))
        axes = {name: {0: "batch", 1: "tokens"} for name in ("ids", "mask")}
        model[0].auto_model.set_attn_implementation("eager")  # the pattern that the fusions match
        torch.onnx.export(
            TokenEncoder(model[0].auto_model).eval(), example, directory / "plain", dynamo=False,
            input_names=list(axes), dynamic_axes=axes, opset_version=17,
        )  # fmt: skip
        fused = optimize_model(str(directory / "plain"), "bert", HEAD_COUNT, HIDDEN_SIZE)
        fused.save_model_to_file(str(directory / "fp32"))
        options = {"DefaultTensorType": 1}  # float, which the fused operators do not declare
        quantize_dynamic(
            directory / "fp32", directory / "int8", per_channel=True, extra_options=options
        )
    return directory / precision


def make_onnx_encoder(model: SentenceTransformer, precision: str, batch_size: int) -> Encode:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(export_onnx(model, precision), options)

    def encode(texts: list[str]) -> Tensor:
        order = sorted(range(len(texts)), key=lambda i: len(texts[i]))
        vectors = torch.empty(len(texts), HIDDEN_SIZE)
        for start in range(0, len(texts), batch_size):
            indices = order[start : start + batch_size]
            batch = model.tokenizer(
                [texts[i] for i in indices], padding=True, truncation=True, max_length=MAX_TOKENS,
                return_tensors="np",
            )  # fmt: skip
            mask = batch["attention_mask"]
            (tokens,) = session.run(None, {"ids": batch["input_ids"], "mask": mask})
            vectors[indices] = (torch.from_numpy(tokens) * torch.from_numpy(mask)[..., None]).sum(1)
        return torch.nn.functional.normalize(vectors)

    return encode


def time_inference(record: Record, postprocess: Callable[[Tensor], Tensor]) -> Iterator[Timing]:
    """Times inference. `record` must come from an fp32 run."""
    model = load_model(record).eval()
    on_gpu = record.device == "cuda"
    texts = record.metadata["texts"]

    def time_encoder(name: str, encode: Encode, exact: bool) -> Timing:
        tolerance = TOLERANCE if exact else QUANTIZED_TOLERANCE
        assert_close(name, postprocess(encode(texts)), record.tensors["results"], tolerance)
        return record.time_call(name, lambda: postprocess(encode(texts)).cpu(), warmup_count=0)

    # On a CPU, small length-sorted batches minimize padding and fit in cache.
    batch_size = 256 if on_gpu else 8
    encode = partial(model.encode, batch_size=batch_size, convert_to_tensor=True)
    if on_gpu:
        assert_close(NAME, postprocess(encode(texts)), record.tensors["results"])
        model.to(torch.bfloat16)
    yield time_encoder(NAME, encode, exact=not on_gpu)
    for precision in () if on_gpu else ("fp32", "int8"):
        encoder = make_onnx_encoder(model, precision, batch_size)
        yield time_encoder(f"ONNX Runtime {precision}", encoder, exact=precision == "fp32")


def time_embed(record: Record, use_compile: bool) -> Iterator[Timing]:
    return time_inference(record, lambda vectors: vectors)


def time_request(record: Record, use_compile: bool) -> Iterator[Timing]:
    return time_inference(record, lambda vector: vector.float() @ record.tensors["blocks"].T)
