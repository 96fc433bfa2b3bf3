"""The NLI model: does a premise entail a claim, contradict it, or neither?"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ragcaliper.judges.local.runtime.checkpoint import Checkpoint
from ragcaliper.judges.local.runtime.tokens import Tokens
from ragcaliper.judges.local.runtime.weights import Floats

DEBERTA_V3: dict[str, tuple[object, ...]] = {
    "model_type": ("deberta-v2",),
    "relative_attention": (True,),
    "share_att_key": (True,),
    "position_biased_input": (False,),
    "pos_att_type": (["p2c", "c2p"], ["c2p", "p2c"], "p2c|c2p", "c2p|p2c"),
    "norm_rel_ebd": ("layer_norm",),
    "max_relative_positions": (None, -1),
    "conv_kernel_size": (None, 0),
    "type_vocab_size": (None, 0),
    "hidden_act": ("gelu",),
}
_LABELS = ("entailment", "neutral", "contradiction")


@dataclass(frozen=True, slots=True)
class Reading:
    logits: Floats
    """Entailment, neutral, contradiction."""
    states: Floats
    """The last layer, a row for each token of `[CLS] premise [SEP] claim [SEP]`."""
    claim_states: Floats


class Nli:
    def __init__(self, checkpoint: Checkpoint, adapter: Path | None = None) -> None:
        labels = {name.lower(): int(index) for index, name in checkpoint.config.get("id2label", {}).items()}
        if set(labels) != set(_LABELS):
            raise checkpoint.unsuitable(f"id2label = {list(labels)}")
        self._order = [labels[name] for name in _LABELS]
        self._tokenizer = checkpoint.tokenizer
        self.network = checkpoint.network(adapter)
        self.folder = checkpoint.folder
        self.window: int = checkpoint.config["max_position_embeddings"]
        """The most tokens in one run, three control tokens included."""

    def tokenize(self, text: str) -> Tokens:
        return self._tokenizer.tokenize(text)

    def ids(self, text: str) -> list[int]:
        """Quicker than `tokenize`, where offsets are not needed."""
        return self._tokenizer.ids(text)

    def run(
        self, premise: Sequence[int], claim: Sequence[int], flags: Sequence[int] | None = None
    ) -> Reading:
        """`flags` covers the claim's tokens, and the rest get 0; or it covers the whole sequence."""
        ids = [self._tokenizer.start, *premise, self._tokenizer.end, *claim, self._tokenizer.end]
        if len(ids) > self.window:
            raise ValueError(f"{len(ids)} tokens do not fit a window of {self.window}")
        first = len(premise) + 2
        if flags is not None:
            flags = [*[0] * first, *flags, 0] if len(flags) == len(claim) else list(flags)
        states, logits = self.network().run(ids, flags)
        return Reading(logits[0, self._order], states, states[first:-1])
