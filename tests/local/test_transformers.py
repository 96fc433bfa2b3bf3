"""Our graphs against transformers, which needs torch."""

import numpy as np
import pytest

from ragcaliper.judges.local.models import Models
from ragcaliper.judges.local.sources import Source
from ragcaliper.settings.local import EMBEDDING_MODEL, ENGLISH_MODEL, NLI_MODEL, LocalSettings

pytestmark = pytest.mark.integration

PAIRS = [
    ("The depot opens at seven every morning.", "The depot opens at 7."),
    ("The depot opens at seven every morning.", "仓库从不开门。"),
    ("整机保修三年，电池保修一年。", "电池可以免费更换。"),
    # Long enough to reach the buckets that far distances share.
    (" ".join(f"Locker {n} holds parcel {n * 7}." for n in range(45)), "Locker 3 holds parcel 21."),
]


def cosines(ours, theirs):
    return np.vecdot(ours, theirs) / np.linalg.norm(ours, axis=-1) / np.linalg.norm(theirs, axis=-1)


def load(kind, folder):
    import transformers

    model = getattr(transformers, kind).from_pretrained(folder, dtype="float32").requires_grad_(False)
    return transformers.PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json")), model


@pytest.mark.parametrize(("precision", "error", "cosine"), [("float32", 1e-3, 0.99999), ("int8", 0.5, 0.95)])
@pytest.mark.parametrize("name", [NLI_MODEL, ENGLISH_MODEL])
def test_nli(name, precision, error, cosine):
    nli = Models(LocalSettings(nli_model=name, precision=precision)).nli
    tokenizer, model = load("AutoModelForSequenceClassification", nli.folder)
    assert nli.network().precision == precision
    for premise, claim in PAIRS:
        theirs = model(**tokenizer(premise, claim, return_tensors="pt"), output_hidden_states=True)
        ours = nli.run(nli.ids(premise), nli.ids(claim))
        assert ours.logits == pytest.approx(theirs.logits[0].numpy(), abs=error)
        assert cosines(ours.states, theirs.hidden_states[-1][0].numpy()).mean() > cosine


@pytest.mark.parametrize(("precision", "cosine"), [("float32", 0.99999), ("int8", 0.998)])
def test_encoder(precision, cosine):
    settings = LocalSettings(precision=precision)
    tokenizer, model = load("AutoModel", Source(EMBEDDING_MODEL, settings).locate())
    texts = [text for pair in PAIRS[:3] for text in pair]
    theirs = [
        model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].mean(0).numpy() for text in texts
    ]
    assert cosines(Models(settings).encoder.embed(texts), np.array(theirs)).min() > cosine
