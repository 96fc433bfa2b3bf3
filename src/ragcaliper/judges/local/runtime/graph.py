"""Writes ONNX graphs, with matrix products in 8 bits where asked."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

from ragcaliper.judges.local.runtime.weights import Floats, Weights
from ragcaliper.settings.local import Precision

_CONTRIB = "com.microsoft"
_BLOCK = 32


def _hadamard(size: int) -> Floats:
    bits = np.arange(size)
    return np.asarray((-1.0) ** np.bitwise_count(bits[:, None] & bits) / np.sqrt(size), np.float32)


class Graph:
    """A graph for one unpadded sequence. Values are known by name, and an array stands for a constant."""

    def __init__(self, weights: Weights, precision: Precision) -> None:
        self.weights = weights
        self._precision = precision
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(_CONTRIB, 1)]
        self._model = helper.make_model(
            helper.make_graph([], "model", [], []), opset_imports=opsets, ir_version=9
        )
        self._graph = self._model.graph

    def input(self, name: str, shape: Sequence[int | str], kind: int = TensorProto.FLOAT) -> str:
        self._graph.input.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def finish(self, outputs: Mapping[str, str]) -> bytes:
        for name, value in outputs.items():
            self._graph.node.append(helper.make_node("Identity", [value], [name]))
            self._graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))
        return bytes(self._model.SerializeToString())

    def __call__(self, op: str, *inputs: str | ArrayLike, **attributes: Any) -> str:
        return self.several(1, op, *inputs, **attributes)[0]

    def several(self, count: int, op: str, *inputs: str | ArrayLike, **attributes: Any) -> list[str]:
        """Add a node with `count` outputs."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        outputs = [f"{op}{len(self._graph.node)}.{index}" for index in range(count)]
        self._graph.node.append(helper.make_node(op, names, outputs, outputs[0], **attributes))
        return outputs

    def norm(self, x: str, name: str) -> str:
        gain, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self("LayerNormalization", x, gain, bias, epsilon=self.weights.config["layer_norm_eps"])

    def exact_linear(self, x: str, matrix: Floats, bias: Floats) -> str:
        return self("Add", self("MatMul", x, matrix.T), bias)

    def linear(self, x: str, matrix: Floats, bias: Floats) -> str:
        """`x @ matrix.T + bias` for `x` of [tokens, features].

        A few features are far larger than the rest, and rounding to 8 bits would erase the others. A Hadamard
        rotation of both sides spreads them out and keeps the product. Each token has its own scale.
        """
        if self._precision == "float32":
            return self.exact_linear(x, matrix, bias)
        width = matrix.shape[1]
        rotation = _hadamard(int(np.gcd(width, _BLOCK)))
        x = self("Reshape", self("MatMul", self("Reshape", x, [-1, len(rotation)]), rotation), [-1, width])
        matrix = (matrix.reshape(-1, len(rotation)) @ rotation).reshape(matrix.shape)
        step = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / 127
        peak = self("Max", self("ReduceMax", self("Abs", x), [-1]), 1e-6)
        rounded = self("QuantizeLinear", self("Mul", x, self("Reciprocal", peak)), 1 / 127, np.uint8(128))
        integers = np.rint(matrix.T / step).astype(np.int8)
        product = self(
            "MatMulIntegerToFloat", rounded, integers, 1 / 127, step, np.uint8(128), domain=_CONTRIB
        )
        return self("Add", self("Mul", product, peak), bias)

    def _constant(self, value: ArrayLike) -> str:
        array = np.asarray(value)
        name = f"constant{len(self._graph.initializer)}"
        stored = array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array
        self._graph.initializer.append(numpy_helper.from_array(stored, name))
        return name
