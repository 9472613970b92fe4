"""Build an int8 ONNX encoder from a BERT or RoBERTa checkpoint, without torch."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from tallyhop.core.errors import ModelError

_FAMILIES = ("bert", "roberta", "xlm-roberta")
_HEADS = ("pooler.", "classifier.", "qa_outputs.")
_FUSED = "com.microsoft"
_LARGEST_WEIGHT = 64  # products with full 8-bit weights overflow on processors without VNNI


def convert(checkpoint: Path, target: Path) -> None:
    """Write `encoder.onnx`, the small layers on top of it as `head.npz`, the tokenizer and `about.json`."""
    if not (checkpoint / "config.json").is_file() or not (checkpoint / "model.safetensors").is_file():
        raise ModelError(f"{checkpoint} lacks config.json or model.safetensors. Name a model that has both.")
    config = json.loads((checkpoint / "config.json").read_text("utf-8"))
    if config.get("model_type") not in _FAMILIES or config.get("hidden_act", "gelu") != "gelu":
        raise ModelError(
            f"A model of type {config.get('model_type')!r} cannot be run here. Name a BERT or RoBERTa model, "
            "or pass a LangChain Embeddings object from Python."
        )
    weights = {
        name.removeprefix("bert.").removeprefix("roberta."): tensor.astype(np.float32, copy=False)
        for name, tensor in load_file(checkpoint / "model.safetensors").items()
    }
    (target / "encoder.onnx").write_bytes(encoder_graph(weights, config, int8=True).SerializeToString())
    head: dict[str, Any] = {name: tensor for name, tensor in weights.items() if name.startswith(_HEADS)}
    np.savez(target / "head.npz", **head)
    _tokenizer(checkpoint).save(str(target / "tokenizer.json"))
    pooling = checkpoint / "1_Pooling" / "config.json"
    about = {
        "first_position": 0 if config["model_type"] == "bert" else 2,
        "positions": config["max_position_embeddings"],
        "types": config["type_vocab_size"],
        "labels": [label.lower() for _, label in sorted(config.get("id2label", {}).items())],
        "cls_pooling": pooling.is_file() and bool(json.loads(pooling.read_text("utf-8")).get("pooling_mode_cls_token")),
    }
    (target / "about.json").write_text(json.dumps(about), "utf-8")


def _tokenizer(checkpoint: Path) -> Tokenizer:
    if (checkpoint / "tokenizer.json").is_file():
        return Tokenizer.from_file(str(checkpoint / "tokenizer.json"))
    if not (checkpoint / "merges.txt").is_file():
        raise ModelError(f"{checkpoint} has neither tokenizer.json nor merges.txt. Name a model that has one.")
    tokenizer = Tokenizer(models.BPE.from_file(str(checkpoint / "vocab.json"), str(checkpoint / "merges.txt")))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=False)
    return tokenizer


def _quantized(matrix: Any) -> tuple[Any, Any]:
    """Whole numbers, and a scale for each row.

    onnxruntime's `quantize_dynamic` gives the same numbers, but a row at a time, which a first question would wait for.
    """
    scales = np.abs(matrix).max(axis=1) / _LARGEST_WEIGHT
    scales[scales < np.finfo(np.float32).tiny] = 1
    return (matrix / scales[:, None]).round().astype(np.int8), scales


def encoder_graph(weights: dict[str, Any], config: dict[str, Any], int8: bool = False) -> Any:
    """The graph from token, type and position ids to the last hidden states, for one text at a time."""
    nodes: list[Any] = []
    constants: list[Any] = []
    epsilon = config.get("layer_norm_eps", 1e-12)

    def node(op: str, *inputs: str, **attributes: Any) -> str:
        nodes.append(helper.make_node(op, list(inputs), [f"n{len(nodes)}"], f"op{len(nodes)}", **attributes))
        return f"n{len(nodes) - 1}"

    def constant(array: Any) -> str:
        constants.append(numpy_helper.from_array(np.ascontiguousarray(array), f"w{len(constants)}"))
        return f"w{len(constants) - 1}"

    def named(*names: str) -> list[str]:
        return [constant(weights[name]) for name in names]

    @cache
    def as_bytes(x: str) -> list[str]:
        outputs = [f"{x}.{part}" for part in ("bytes", "scale", "zero")]
        nodes.append(helper.make_node("DynamicQuantizeLinear", [x], outputs, f"op{len(nodes)}"))
        return outputs

    def product(x: str, layer: str) -> str:
        if not int8:
            return node("MatMul", x, constant(weights[f"{layer}.weight"].T))
        (values, scale, zero), (matrix, scales) = as_bytes(x), _quantized(weights[f"{layer}.weight"])
        whole = node("MatMulInteger", values, constant(matrix.T), zero, constant(np.zeros(len(scales), np.int8)))
        return node("Mul", node("Cast", whole, to=TensorProto.FLOAT), node("Mul", scale, constant(scales)))

    def add_and_norm(x: str, skip: str, at: str) -> str:
        """With Sum, onnxruntime cannot fuse this into SkipLayerNormalization, which slows the encoder by a tenth."""
        total = node("Sum", node("Add", product(x, f"{at}.dense"), *named(f"{at}.dense.bias")), skip)
        return node(
            "LayerNormalization", total, *named(f"{at}.LayerNorm.weight", f"{at}.LayerNorm.bias"), epsilon=epsilon
        )

    inputs = {"ids": "word", "types": "token_type", "positions": "position"}
    x = node("Sum", *(node("Gather", *named(f"embeddings.{t}_embeddings.weight"), i) for i, t in inputs.items()))
    x = node(
        "LayerNormalization", x, *named("embeddings.LayerNorm.weight", "embeddings.LayerNorm.bias"), epsilon=epsilon
    )
    for n in range(config["num_hidden_layers"]):
        at = f"encoder.layer.{n}"
        parts = [f"{at}.attention.self.{part}" for part in ("query", "key", "value")]
        bias = constant(np.concatenate([weights[f"{part}.bias"] for part in parts]))
        heads = config["num_attention_heads"]
        attended = node("MultiHeadAttention", *(product(x, p) for p in parts), bias, domain=_FUSED, num_heads=heads)
        x = add_and_norm(attended, x, f"{at}.attention.output")
        inner = f"{at}.intermediate.dense"
        x = add_and_norm(node("BiasGelu", product(x, inner), *named(f"{inner}.bias"), domain=_FUSED), x, f"{at}.output")
    graph = helper.make_graph(
        nodes,
        "encoder",
        [helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"]) for name in inputs],
        [helper.make_tensor_value_info(x, TensorProto.FLOAT, [1, "tokens", config["hidden_size"]])],
        constants,
    )
    return helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)], ir_version=8
    )
