"""The local judge and embedder: `[local]` in `ragcaliper.toml`."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from ragcaliper.settings.section import Section

NLI_MODEL = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
ENGLISH_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
EMBEDDING_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

Precision = Literal["int8", "float32"]


class LocalSettings(Section):
    nli_model: str = NLI_MODEL
    """A DeBERTa-v3 NLI model: a Hugging Face name, `name@revision`, or a folder."""
    embedding_model: str = EMBEDDING_MODEL
    """A BERT sentence encoder, named in the same way."""
    folder: Path | None = None
    """A folder filled by `ragcaliper models pull`. With it, nothing is ever downloaded."""
    mirror: str | None = None
    """The address of a Hugging Face mirror."""
    precision: Precision = "int8"
    threshold: float = Field(default=0.5, gt=0, lt=1)
    """A claim is supported when its probability reaches this."""
    workers: int | None = Field(default=None, ge=1, le=1024)
    """How many texts are judged at once; by default one for each available core."""

    @property
    def english_model(self) -> str:
        """Reads the texts that are all in English. An `nli_model` that the user names reads those too."""
        return ENGLISH_MODEL if self.nli_model == NLI_MODEL else self.nli_model
