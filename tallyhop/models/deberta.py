"""The graph of DeBERTa v3, whose attention also weighs how far apart two tokens are."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import TensorProto

from tallyhop.models.graph import FUSED, Graph, quantized

_V3 = {"share_att_key": True, "position_biased_input": False, "norm_rel_ebd": "layer_norm", "type_vocab_size": 0}


def is_deberta_v3(config: Mapping[str, Any]) -> bool:
    return config.get("model_type") == "deberta-v2" and all(config.get(key) == value for key, value in _V3.items())


def deberta_graph(weights: Mapping[str, Any], config: Mapping[str, Any]) -> Any:
    graph = Graph(weights, config, int8=True)
    x, buckets = graph.norm(_embedded(graph), "embeddings"), _buckets(graph)
    table = weights["encoder.rel_embeddings.weight"]
    table = (table - table.mean(axis=1, keepdims=True)) / np.sqrt(table.var(axis=1, keepdims=True) + graph.epsilon)
    distances = table * weights["encoder.LayerNorm.weight"] + weights["encoder.LayerNorm.bias"]
    for n in range(config["num_hidden_layers"]):
        at = f"encoder.layer.{n}"
        attended = _attention(graph, x, f"{at}.attention.self", distances, buckets)
        # A few of the wide layer's values are so large that eight bits would turn verdicts round.
        x = graph.feed_forward(graph.add_and_norm(attended, x, f"{at}.attention.output"), at, ends_in_float=True)
    return graph.model(["ids", "types", "positions"], x)


def _embedded(graph: Graph) -> str:
    """The vocabulary is over half of the weights, so it is kept in eight bits too."""
    matrix, scales = quantized(graph.weights["embeddings.word_embeddings.weight"], largest=127)
    rows = graph.node("Cast", graph.node("Gather", graph.constant(matrix), "ids"), to=TensorProto.FLOAT)
    return graph.node("Mul", rows, graph.node("Gather", graph.constant(scales[:, None]), "ids"))


def _buckets(graph: Graph) -> tuple[str, str]:
    """For each head and pair of tokens, the row of their distance; and the same with the pair turned round."""
    span, longest = graph.config["position_buckets"], graph.config["max_position_embeddings"]
    near, apart = span // 2, np.arange(-longest, longest + 1)
    far = np.ceil(np.log(np.maximum(abs(apart), 1) / near) / np.log((longest - 1) / near) * (near - 1)) + near
    rows = np.clip(np.where(abs(apart) <= near, apart, np.sign(apart) * far) + span, 0, 2 * span - 1).astype(np.int64)
    gaps = graph.node("Sub", graph.node("Transpose", "positions"), "positions")
    found = graph.node("Gather", graph.constant(rows), graph.node("Add", gaps, graph.constant(np.array([longest]))))
    each = graph.node("Expand", found, graph.constant(np.array([1, graph.config["num_attention_heads"], 1, 1])))
    return each, graph.node("Transpose", each, perm=[0, 1, 3, 2])


def _attention(graph: Graph, x: str, at: str, distances: Any, buckets: tuple[str, str]) -> str:
    heads = graph.config["num_attention_heads"]
    width = graph.config["hidden_size"] // heads
    scale, layers = float(3 * width) ** -0.5, [f"{at}.{part}_proj" for part in ("query", "key", "value")]
    query, key, value = (graph.node("Add", graph.product(x, each), graph.weight(f"{each}.bias")) for each in layers)

    def by_distance(content: str, layer: str, rows: str) -> str:
        projected = (distances @ graph.weights[f"{layer}.weight"].T + graph.weights[f"{layer}.bias"]) * scale
        table = graph.constant(projected.reshape(-1, heads, width).transpose(1, 2, 0).astype(np.float32))
        split = graph.node("Reshape", content, graph.constant(np.array([1, -1, heads, width])))
        scores = graph.node("MatMul", graph.node("Transpose", split, perm=[0, 2, 1, 3]), table)
        return graph.node("GatherElements", scores, rows, axis=3)

    of_keys = graph.node("Transpose", by_distance(key, layers[0], buckets[1]), perm=[0, 1, 3, 2])
    bias = graph.node("Add", by_distance(query, layers[1], buckets[0]), of_keys)
    return graph.node("MultiHeadAttention", query, key, value, "", "", bias, domain=FUSED, num_heads=heads, scale=scale)
