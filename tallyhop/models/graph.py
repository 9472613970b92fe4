"""Put an ONNX graph together, node by node, from a checkpoint's weights."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

FUSED = "com.microsoft"
_LARGEST_WEIGHT = 64  # products with full 8-bit weights overflow on processors without VNNI


def quantized(matrix: Any, largest: int = _LARGEST_WEIGHT) -> tuple[Any, Any]:
    """Whole numbers, and a scale for each row.

    onnxruntime's `quantize_dynamic` gives the same numbers, but a row at a time, which a first question would wait for.
    """
    scales = np.abs(matrix).max(axis=1) / largest
    scales[scales < np.finfo(np.float32).tiny] = 1
    return (matrix / scales[:, None]).round().astype(np.int8), scales


class Graph:
    """Each method adds what it names, and gives the name of its output."""

    def __init__(self, weights: Mapping[str, Any], config: Mapping[str, Any], *, int8: bool) -> None:
        self.weights, self.config, self.is_int8 = weights, config, int8
        self.epsilon = config.get("layer_norm_eps", 1e-12)
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._as_bytes: dict[str, list[str]] = {}

    def node(self, op: str, *inputs: str, **attributes: Any) -> str:
        n = len(self._nodes)
        self._nodes.append(helper.make_node(op, list(inputs), [f"n{n}"], f"op{n}", **attributes))
        return f"n{n}"

    def constant(self, array: Any) -> str:
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(array), f"w{len(self._constants)}"))
        return f"w{len(self._constants) - 1}"

    def weight(self, name: str) -> str:
        return self.constant(self.weights[name])

    def product(self, x: str, layer: str, *, in_float: bool = False) -> str:
        if in_float or not self.is_int8:
            return self.node("MatMul", x, self.constant(self.weights[f"{layer}.weight"].T))
        if x not in self._as_bytes:
            self._as_bytes[x] = [f"{x}.{part}" for part in ("bytes", "scale", "zero")]
            self._nodes.append(
                helper.make_node("DynamicQuantizeLinear", [x], self._as_bytes[x], f"op{len(self._nodes)}")
            )
        (values, scale, zero), (matrix, scales) = self._as_bytes[x], quantized(self.weights[f"{layer}.weight"])
        zeros = self.constant(np.zeros(len(scales), np.int8))
        whole = self.node("MatMulInteger", values, self.constant(matrix.T), zero, zeros)
        return self.node(
            "Mul", self.node("Cast", whole, to=TensorProto.FLOAT), self.node("Mul", scale, self.constant(scales))
        )

    def norm(self, x: str, at: str) -> str:
        scale, bias = self.weight(f"{at}.LayerNorm.weight"), self.weight(f"{at}.LayerNorm.bias")
        return self.node("LayerNormalization", x, scale, bias, epsilon=self.epsilon)

    def add_and_norm(self, x: str, skip: str, at: str, *, in_float: bool = False) -> str:
        """With Sum, onnxruntime cannot fuse this into SkipLayerNormalization, which slows the encoder by a tenth."""
        dense = self.node("Add", self.product(x, f"{at}.dense", in_float=in_float), self.weight(f"{at}.dense.bias"))
        return self.norm(self.node("Sum", dense, skip), at)

    def feed_forward(self, x: str, at: str, *, ends_in_float: bool = False) -> str:
        inner = f"{at}.intermediate.dense"
        wide = self.node("BiasGelu", self.product(x, inner), self.weight(f"{inner}.bias"), domain=FUSED)
        return self.add_and_norm(wide, x, f"{at}.output", in_float=ends_in_float)

    def model(self, inputs: Sequence[str], output: str) -> Any:
        graph = helper.make_graph(
            self._nodes,
            "encoder",
            [helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"]) for name in inputs],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, [1, "tokens", self.config["hidden_size"]])],
            self._constants,
        )
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=8)
