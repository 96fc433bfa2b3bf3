"""The two models of the local judge, each loaded when it is first used."""

from pathlib import Path

from ragcaliper.judges.local.grounding.shipped import ADAPTER
from ragcaliper.judges.local.runtime.checkpoint import Checkpoint
from ragcaliper.judges.local.runtime.encoder import BERT, Encoder
from ragcaliper.judges.local.runtime.lazy import Lazy
from ragcaliper.judges.local.runtime.nli import DEBERTA_V3, Nli
from ragcaliper.judges.local.sources import Source
from ragcaliper.settings.local import NLI_MODEL, LocalSettings


class Models:
    """Safe to use from many threads."""

    def __init__(self, settings: LocalSettings) -> None:
        source = Source(settings.nli_model, settings)
        self.adapter = ADAPTER if source.identity == NLI_MODEL else None
        """The shipped adapter, if the NLI model is the one that it was trained on."""
        self._checkpoint = Lazy(lambda: Checkpoint(source, DEBERTA_V3))
        self._encoder = Lazy(lambda: Encoder(Checkpoint(Source(settings.embedding_model, settings), BERT)))
        self._nlis: dict[Path | None, Lazy[Nli]] = {}

    @property
    def nli(self) -> Nli:
        return self.adapted(None)

    @property
    def encoder(self) -> Encoder:
        return self._encoder()

    def adapted(self, adapter: Path | None) -> Nli:
        """The NLI model with an adapter merged in. `runtime.weights.Weights` describes the file."""
        return self._nlis.setdefault(adapter, Lazy(lambda: Nli(self._checkpoint(), adapter)))()


_shared: dict[LocalSettings, Models] = {}


def shared_models(settings: LocalSettings) -> Models:
    """The process's one copy of the models that `settings` name."""
    key = settings.model_copy(update={"threshold": 0.5, "workers": None})
    return _shared.get(key) or _shared.setdefault(key, Models(settings))
