"""The models of the local judge, each loaded when it is first used."""

from collections.abc import Sequence
from pathlib import Path

from ragcaliper.judges.local.grounding.shipped import ADAPTERS
from ragcaliper.judges.local.runtime.checkpoint import Checkpoint
from ragcaliper.judges.local.runtime.encoder import BERT, Encoder
from ragcaliper.judges.local.runtime.lazy import Lazy
from ragcaliper.judges.local.runtime.nli import DEBERTA_V3, Nli
from ragcaliper.judges.local.sources import Source
from ragcaliper.settings.local import LocalSettings
from ragcaliper.text.english import all_english


class Models:
    """An NLI model and the sentence encoder. Safe to use from many threads."""

    def __init__(self, settings: LocalSettings, encoder: Lazy[Encoder] | None = None) -> None:
        source = Source(settings.nli_model, settings)
        self.adapter = ADAPTERS.get(source.identity)
        """The shipped adapter, if one was trained on this NLI model."""
        self._checkpoint = Lazy(lambda: Checkpoint(source, DEBERTA_V3))
        self._encoder = encoder or Lazy(
            lambda: Encoder(Checkpoint(Source(settings.embedding_model, settings), BERT))
        )
        self._nlis: dict[Path | None, Lazy[Nli]] = {}
        self.english = self
        """With the NLI model that knows English alone, and knows it better."""
        if settings.english_model != settings.nli_model:
            own = settings.model_copy(update={"nli_model": settings.english_model})
            self.english = Models(own, self._encoder)

    @property
    def nli(self) -> Nli:
        return self.adapted(None)

    @property
    def encoder(self) -> Encoder:
        return self._encoder()

    def adapted(self, adapter: Path | None) -> Nli:
        """The NLI model with an adapter merged in. `runtime.weights.Weights` describes the file."""
        return self._nlis.setdefault(adapter, Lazy(lambda: Nli(self._checkpoint(), adapter)))()

    def suited_to(self, texts: Sequence[str]) -> "Models":
        return self.english if all_english(texts) else self


_shared: dict[LocalSettings, Models] = {}


def shared_models(settings: LocalSettings) -> Models:
    """The process's one copy of the models that `settings` name."""
    key = settings.model_copy(update={"threshold": 0.5, "workers": None})
    return _shared.get(key) or _shared.setdefault(key, Models(settings))
