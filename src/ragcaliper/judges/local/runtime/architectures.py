"""The graphs of DeBERTa-v3 and BERT. Each takes the word vectors of one sequence, as [tokens, features]."""

import numpy as np
from onnx import TensorProto

from ragcaliper.judges.local.runtime.graph import Graph
from ragcaliper.judges.local.runtime.weights import Floats, Weights
from ragcaliper.judges.local.workers import stop_if_abandoned
from ragcaliper.settings.local import Precision


def build(weights: Weights, precision: Precision) -> bytes:
    graph = Graph(weights, precision)
    words = graph.input("words", ["tokens", weights.config["hidden_size"]])
    return _bert(graph, words) if weights.config["model_type"] == "bert" else _deberta(graph, words)


def _bert(graph: Graph, words: str) -> bytes:
    weights = graph.weights
    places = (
        weights["embeddings.position_embeddings.weight"]
        + weights["embeddings.token_type_embeddings.weight"][0]
    )
    places_used = graph("Slice", places, [0], graph("Shape", words, end=1))
    x = graph.norm(graph("Add", words, places_used), "embeddings.LayerNorm")
    for index in range(weights.config["num_hidden_layers"]):
        layer = f"encoder.layer.{index}"
        query, key, value = _heads(
            graph, x, [f"{layer}.attention.self.{n}" for n in ("query", "key", "value")], 1
        )
        x = _rest_of_layer(graph, x, layer, graph("MatMul", query, _transposed(graph, key)), value)
    return graph.finish({"states": x})


def _deberta(graph: Graph, words: str) -> bytes:
    weights = graph.weights
    flags = graph.input("flags", ["tokens"], TensorProto.INT64)
    distances = _Distances(graph, graph("Shape", words, end=1))
    x = graph.norm(words, "embeddings.LayerNorm")
    for index in range(weights.config["num_hidden_layers"]):
        layer = f"encoder.layer.{index}"
        if f"{layer}.flags" in weights.adapter:
            x = graph("Add", x, graph("Gather", weights[f"{layer}.flags"], flags))
        names = [f"{layer}.attention.self.{name}_proj" for name in ("query", "key", "value")]
        query, key, value = _heads(graph, x, names, 3)
        content = graph("MatMul", query, _transposed(graph, key))
        scores = graph("Add", content, distances.scores(query, key, names[0], names[1]))
        x = _rest_of_layer(graph, x, layer, scores, value)
    pooled = graph("Gelu", graph.exact_linear(graph("Slice", x, [0], [1]), *weights.linear("pooler.dense")))
    return graph.finish({"states": x, "logits": graph.exact_linear(pooled, *weights.linear("classifier"))})


def _head_size(weights: Weights) -> int:
    return int(weights.config["hidden_size"] // weights.config["num_attention_heads"])


def _transposed(graph: Graph, x: str) -> str:
    return graph("Transpose", x, perm=[0, 2, 1])


def _heads(graph: Graph, x: str, names: list[str], terms: int) -> list[str]:
    """Queries, keys and values, each as [heads, tokens, size], scaled for a sum of `terms` scores."""
    size = _head_size(graph.weights)
    query, key, value = map(graph.weights.linear, names)
    scale = np.float32((terms * size) ** -0.5)
    matrix, bias = (np.concatenate([query[part] * scale, key[part], value[part]]) for part in (0, 1))
    heads = graph("Reshape", graph.linear(x, matrix, bias), [0, -1, size])
    return graph.several(3, "Split", graph("Transpose", heads, perm=[1, 0, 2]), num_outputs=3)


def _rest_of_layer(graph: Graph, x: str, layer: str, scores: str, value: str) -> str:
    def dense(x: str, name: str) -> str:
        return graph.linear(x, *graph.weights.linear(f"{layer}.{name}.dense"))

    stop_if_abandoned()
    attended = graph("MatMul", graph("Softmax", scores), value)
    joined = graph("Reshape", graph("Transpose", attended, perm=[1, 0, 2]), [0, -1])
    x = graph.norm(graph("Add", dense(joined, "attention.output"), x), f"{layer}.attention.output.LayerNorm")
    inner = graph("Gelu", dense(x, "intermediate"))
    return graph.norm(graph("Add", dense(inner, "output"), x), f"{layer}.output.LayerNorm")


class _Distances:
    """DeBERTa's attention between a token and its distance from another.

    The distances' projections do not depend on the text, so they are constants. No adapter changes them.
    """

    def __init__(self, graph: Graph, length: str) -> None:
        weights = graph.weights
        self._graph, self._length = graph, length
        self._heads: int = weights.config["num_attention_heads"]
        reach, self._span = weights.config["max_position_embeddings"], weights.config["position_buckets"]
        table = weights["encoder.rel_embeddings.weight"]
        spread = np.sqrt(table.var(axis=1, keepdims=True) + weights.config["layer_norm_eps"])
        table = (table - table.mean(axis=1, keepdims=True)) / spread
        self._table = table * weights["encoder.LayerNorm.weight"] + weights["encoder.LayerNorm.bias"]
        # Near distances have a bucket each, and far ones share buckets on a logarithmic scale.
        distance, near = np.arange(-reach, reach), self._span // 2
        far = np.ceil(
            np.log(np.maximum(abs(distance), near) / near) / np.log((reach - 1) / near) * (near - 1)
        )
        self._buckets = np.where(abs(distance) <= near, distance, (far + near) * np.sign(distance)).astype(
            int
        )
        self._used = graph("Sub", [reach], length), graph("Add", [reach], length)
        self._rows = graph("Concat", [self._heads], length, [-1], axis=0)

    def scores(self, query: str, key: str, query_name: str, key_name: str) -> str:
        scale = np.float32((3 * _head_size(self._graph.weights)) ** -0.5)
        forward = self._against(query, self._projected(key_name, -1))
        backward = self._against(key, self._projected(query_name, 1) * scale)
        return self._graph("Add", forward, _transposed(self._graph, backward))

    def _projected(self, name: str, direction: int) -> Floats:
        weights = self._graph.weights
        projected = self._table @ weights.base(f"{name}.weight").T + weights.base(f"{name}.bias")
        rows: Floats = projected[np.clip(direction * self._buckets + self._span, 0, 2 * self._span - 1)]
        return rows.reshape(len(rows), self._heads, -1).transpose(1, 0, 2)

    def _against(self, tokens: str, projected: Floats) -> str:
        """[head, i, j] = token i against the distance j - i."""
        graph, length = self._graph, self._length
        every = graph("MatMul", tokens, _transposed(graph, graph("Slice", projected, *self._used, [1])))
        # Reading rows of 2n entries as rows of 2n - 1 shifts each by one more, which saves a gather.
        flat = graph("Slice", graph("Reshape", every, [0, -1]), length, [2**31 - 1], [1])
        return graph("Slice", graph("Reshape", flat, self._rows), [0], length, [2])
