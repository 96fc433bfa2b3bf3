"""DeBERTa-v3 in bfloat16, cut in two: the lower layers are frozen, and the upper ones take the adapter."""

import math
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from ragcaliper.judges.local.grounding.pairs import FEATURES, Flag, Pair

CUT, LAYERS, WIDTH, HEADS, RANK = 6, 12, 768, 12, 16
STEP = 8
"""Batches are padded to a multiple of this many tokens."""
_WINDOW, _BUCKETS = 512, 256
_START, _END = 1, 2
_ADAPTED = (
    "attention.self.query_proj",
    "attention.self.key_proj",
    "attention.self.value_proj",
    "attention.output.dense",
    "intermediate.dense",
    "output.dense",
)
HALF = torch.bfloat16


class Network(nn.Module):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        tensors = load_file(folder / "model.safetensors")
        self._base = {name.removeprefix("deberta."): tensor.to(HALF) for name, tensor in tensors.items()}
        self._positions = [self._position_tables(layer) for layer in range(LAYERS)]
        self._linears = [f"encoder.layer.{layer}.{name}" for layer in range(CUT, LAYERS) for name in _ADAPTED]
        shapes = [self._base[f"{name}.weight"].shape for name in self._linears]
        self.down = nn.ParameterList(torch.randn(RANK, inner) / inner**0.5 for _, inner in shapes)
        self.up = nn.ParameterList(torch.zeros(outer, RANK) for outer, _ in shapes)
        self.flags = nn.Parameter(torch.zeros(len(Flag), WIDTH))
        self.fault = nn.Parameter(torch.zeros(WIDTH))
        self.fault_by_flag = nn.Parameter(torch.tensor([-1.0 if f >= Flag.SIMILAR else -2.5 for f in Flag]))
        self.support = nn.Parameter(torch.tensor([0.3, -0.4, *[0.0] * len(FEATURES), -0.5]))

    @torch.no_grad()
    def lower(self, pairs: Sequence[Pair]) -> list[Tensor]:
        """What the frozen layers make of each pair."""
        ids = [torch.tensor([_START, *pair.premise, _END, *pair.hypothesis, _END]) for pair in pairs]
        table = self._base["embeddings.word_embeddings.weight"]
        states, mask = _padded([table[each] for each in ids])
        states = self._norm(states, "embeddings.LayerNorm")
        for layer in range(CUT):
            states = self._layer(states, layer, mask)
        return [row[: len(each)].clone() for row, each in zip(states, ids, strict=True)]

    def forward(self, pairs: Sequence[Pair], lower: Sequence[Tensor]) -> tuple[Tensor, Tensor, list[Tensor]]:
        """Logits of support, of contradiction given a fault, and of a fault in each token.

        `grounding.heads` computes the same from the same states.
        """
        states, mask = _padded(lower)
        flags = pad_sequence([torch.tensor(pair.flags) for pair in pairs], batch_first=True)
        flags = functional.pad(flags, (0, states.shape[1] - flags.shape[1]))
        states = states + functional.embedding(flags, self.flags).to(HALF)
        for layer in range(CUT, LAYERS):
            states = self._layer(states, layer, mask)
        nli = self._linear(functional.gelu(self._linear(states[:, 0], "pooler.dense")), "classifier").float()
        every = states.float() @ self.fault + self.fault_by_flag[flags]
        faults = [row[pair.statement_rows] for row, pair in zip(every, pairs, strict=True)]
        pooled = torch.stack([each.logsumexp(0) - math.log(len(each)) for each in faults])
        margin = nli[:, 0] - nli[:, 1:].logsumexp(1)
        rest = torch.tensor([[*pair.features, 1.0] for pair in pairs])
        signals = torch.cat([margin[:, None], pooled[:, None], rest], dim=1)
        return signals @ self.support, nli[:, 2] - nli[:, 1], faults

    def adapter(self) -> dict[str, Tensor]:
        """The tensors of the shipped file."""
        tensors = {f"encoder.layer.{CUT}.flags": self.flags, "fault": self.fault}
        for name, down, up in zip(self._linears, self.down, self.up, strict=True):
            tensors |= {f"{name}.lora_a": down, f"{name}.lora_b": up}
        tensors |= {"fault_by_flag": self.fault_by_flag, "support": self.support}
        return {name: tensor.detach().half().contiguous() for name, tensor in tensors.items()}

    def _layer(self, states: Tensor, layer: int, mask: Tensor) -> Tensor:
        at, length = f"encoder.layer.{layer}.", states.shape[1]
        query, key, value = (_by_head(self._linear(states, at + name)) for name in _ADAPTED[:3])
        for_query, for_key = (
            table[..., _WINDOW - length : _WINDOW + length] for table in self._positions[layer]
        )
        scores = query @ key.mT + _by_position(query, for_query) + _by_position(key, for_key).mT
        weights = torch.add(mask, scores, alpha=(3 * WIDTH / HEADS) ** -0.5).softmax(-1)
        attended = self._linear(
            (weights @ value).permute(1, 2, 0, 3).flatten(2), at + "attention.output.dense"
        )
        states = self._norm(states + attended, at + "attention.output.LayerNorm")
        inner = functional.gelu(self._linear(states, at + "intermediate.dense"))
        return self._norm(states + self._linear(inner, at + "output.dense"), at + "output.LayerNorm")

    def _linear(self, inputs: Tensor, name: str, adapted: bool = True) -> Tensor:
        outputs = functional.linear(inputs, self._base[f"{name}.weight"], self._base[f"{name}.bias"])
        if not adapted or name not in self._linears:
            return outputs
        at = self._linears.index(name)
        narrow = inputs.flatten(0, 1) @ self.down[at].to(HALF).T
        return outputs.flatten(0, 1).addmm(narrow, self.up[at].to(HALF).T).view_as(outputs)

    def _norm(self, states: Tensor, name: str) -> Tensor:
        weight, bias = self._base[f"{name}.weight"], self._base[f"{name}.bias"]
        return functional.layer_norm(states, (WIDTH,), weight, bias, 1e-7)

    def _position_tables(self, layer: int) -> tuple[Tensor, ...]:
        """What each query and each key meets at every distance. These stay as the base model has them."""
        distance, near = torch.arange(-_WINDOW, _WINDOW), _BUCKETS // 2
        far = (distance.abs().clamp(min=near) / near).log() / math.log((_WINDOW - 1) / near) * (near - 1)
        bucket = torch.where(distance.abs() <= near, distance, (far.ceil().long() + near) * distance.sign())
        embedded = self._norm(self._base["encoder.rel_embeddings.weight"], "encoder.LayerNorm")
        return tuple(
            _by_head(
                self._linear(embedded, f"encoder.layer.{layer}.attention.self.{name}", adapted=False)[
                    (sign * bucket + _BUCKETS).clamp(0, 2 * _BUCKETS - 1)
                ]
            ).mT.contiguous()
            for name, sign in (("key_proj", -1), ("query_proj", 1))
        )


def _by_head(states: Tensor) -> Tensor:
    return states.unflatten(-1, (HEADS, -1)).movedim(-2, 0).contiguous()


def _by_position(states: Tensor, table: Tensor) -> Tensor:
    """Scores by distance, skewed into scores by token, which is quicker than a gather."""
    length = states.shape[2]
    by_distance = (states.flatten(1, 2) @ table).view(HEADS, -1, 2 * length * length)
    return by_distance[..., length:].unflatten(-1, (length, -1))[..., :length]


def _padded(rows: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """Few distinct lengths mean few kernels for the matrix library to compile."""
    states = pad_sequence(list(rows), batch_first=True)
    states = functional.pad(states, (0, 0, 0, -states.shape[1] % STEP))
    beyond = torch.arange(states.shape[1]) >= torch.tensor([len(row) for row in rows])[:, None]
    return states, (beyond[:, None] * -1e4).to(HALF)
