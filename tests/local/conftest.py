import json
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from ragcaliper.judges.cache import Cache
from ragcaliper.judges.local import LocalJudge
from ragcaliper.settings.local import LocalSettings

SIZE, INNER = 64, 128
VOCABULARY = ["[UNK]", "[CLS]", "[SEP]", *"abcdefghijklmnopqrstuvwxyz.", *(f"##{c}" for c in "aeiounst")]
CONFIG = {
    "hidden_size": SIZE,
    "intermediate_size": INNER,
    "num_attention_heads": 2,
    "num_hidden_layers": 2,
    "max_position_embeddings": 512,
    "vocab_size": len(VOCABULARY),
    "layer_norm_eps": 1e-7,
    "hidden_act": "gelu",
}
DEBERTA = {
    "model_type": "deberta-v2",
    "relative_attention": True,
    "share_att_key": True,
    "position_biased_input": False,
    "pos_att_type": ["p2c", "c2p"],
    "norm_rel_ebd": "layer_norm",
    "position_buckets": 16,
    "id2label": {"0": "contradiction", "1": "entailment", "2": "neutral"},
}


def tokenizer():
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {
        "version": "1.0",
        "added_tokens": [
            {"id": i, "content": t, "special": True, **flags} for i, t in enumerate(VOCABULARY[:3])
        ],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": {
            "type": "WordPiece",
            "vocab": {token: at for at, token in enumerate(VOCABULARY)},
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
        },
    }


def tensors(is_nli, rng):
    tables = {"embeddings.word_embeddings": len(VOCABULARY)}
    linears, norms = {}, ["embeddings.LayerNorm"]
    for layer in ("encoder.layer.0", "encoder.layer.1"):
        for name in ("query", "key", "value"):
            linears[f"{layer}.attention.self.{name}{'_proj' * is_nli}"] = (SIZE, SIZE)
        linears[f"{layer}.attention.output.dense"] = (SIZE, SIZE)
        linears |= {f"{layer}.intermediate.dense": (INNER, SIZE), f"{layer}.output.dense": (SIZE, INNER)}
        norms += [f"{layer}.attention.output.LayerNorm", f"{layer}.output.LayerNorm"]
    if is_nli:
        tables["encoder.rel_embeddings"] = 32
        linears |= {"pooler.dense": (SIZE, SIZE), "classifier": (3, SIZE)}
        norms.append("encoder.LayerNorm")
    else:
        tables |= {"embeddings.position_embeddings": 512, "embeddings.token_type_embeddings": 2}
    made = {f"{name}.weight": rng.normal(size=(rows, SIZE)) for name, rows in tables.items()}
    for name, shape in linears.items():
        made |= {f"{name}.weight": rng.normal(0, 0.1, shape), f"{name}.bias": rng.normal(0, 0.1, shape[0])}
    for name in norms:
        made |= {f"{name}.weight": np.ones(SIZE), f"{name}.bias": np.zeros(SIZE)}
    return {name: tensor.astype(np.float32) for name, tensor in made.items()}


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    """Write a model with random weights, and return its folder. Its graphs are kept in the test's folder."""
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "graphs"))

    def write(name, *, is_nli=True, change=None, **config):
        folder = Path(name).resolve()
        folder.mkdir(parents=True)
        made = tensors(is_nli, np.random.default_rng(0))
        if change:
            change(made)
        save_file(made, folder / "model.safetensors")
        (folder / "config.json").write_text(
            json.dumps(CONFIG | (DEBERTA if is_nli else {"model_type": "bert"}) | config)
        )
        (folder / "tokenizer.json").write_text(json.dumps(tokenizer()))
        return folder

    return write


@pytest.fixture
def judge():
    return LocalJudge(LocalSettings(), Cache())
