import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from ragcaliper.errors import JudgeUnavailableError
from ragcaliper.judges.local.models import Models, shared_models
from ragcaliper.settings.local import LocalSettings

PAIR = [3, 4, 5, 6], [7, 8]


@pytest.fixture(scope="module")
def models():
    return shared_models(LocalSettings())


def own(folder, **settings):
    return Models(LocalSettings(nli_model=str(folder), **settings))


@pytest.mark.parametrize(
    ("claim", "label"),
    [
        ("The depot opens at 7.", 0),
        ("仓库七点开门。", 0),
        ("The depot has a red roof.", 1),
        ("仓库从不开门。", 2),
    ],
)
def test_the_nli_model_reads_both_languages(models, claim, label):
    nli = models.nli
    reading = nli.run(nli.ids("The depot opens at seven every morning."), nli.ids(claim))
    assert reading.logits.argmax() == label
    assert reading.claim_states.shape == (len(nli.ids(claim)), 768)


def test_offsets_point_into_the_original_text(models):
    text = " Café ﬁve，ＡＢ１ 𠮷𠮷 仓库\u200b😀 opens"
    spans = [text[start:end] for start, end in models.nli.tokenize(text).offsets]
    assert "".join(spans) == text.replace(" ", "").replace("\u200b", "")
    assert {"仓库", "𠮷𠮷", "😀"} <= set(spans)


def test_offsets_stay_in_order_on_any_text(models):
    rng = random.Random(0)
    for _ in range(300):
        text = "".join(rng.choices("ab É仓库，…½ﬁ\n\t\x00\u0301\u200b\ud800𒀀😀▁1.", k=rng.randrange(30)))
        tokens = models.nli.tokenize(text)
        assert tokens.ids == models.nli.ids(text)
        assert len(tokens.offsets) == len(tokens.ids)
        assert all(0 <= start <= end <= len(text) for start, end in tokens.offsets)
        starts = [start for start, _ in tokens.offsets]
        assert starts == sorted(starts)


def test_text_is_never_cut_or_read_as_a_control_token(models):
    assert len(models.nli.ids("depot " * 2000)) >= 2000
    assert not {0, 1, 2} & set(models.nli.ids("[CLS] a [SEP] b [PAD]"))
    with pytest.raises(ValueError, match="window"):
        models.nli.run([5] * 500, [5] * 10)


def test_an_embedding_stands_for_all_of_a_long_text(models):
    start, end = "The depot opens at seven every morning. " * 20, "企鹅在南极捕鱼。" * 30
    whole, first_half, penguins, empty = models.encoder.embed(
        [start + end, start, "Penguins catch fish.", ""]
    )
    assert whole @ penguins > first_half @ penguins + 0.2
    assert np.linalg.norm([whole, empty], axis=1) == pytest.approx(1, abs=1e-5)
    assert models.encoder.embed([]).shape == (0, 384)


def test_an_adapter_equals_a_model_with_its_changes_merged(tiny):
    rng, name = np.random.default_rng(1), "encoder.layer.1.output.dense"
    a, b = rng.normal(0, 0.2, (4, 128)).astype(np.float32), rng.normal(0, 0.2, (64, 4)).astype(np.float32)
    bias = np.array([1, 2, 3], np.float32)
    save_file({f"{name}.lora_a": a, f"{name}.lora_b": b, "classifier.bias": bias}, "adapter")

    def merge(tensors):
        tensors[f"{name}.weight"] += b @ a
        tensors["classifier.bias"] = bias

    plain = own(tiny("plain"), precision="float32")
    merged = own(tiny("merged", change=merge), precision="float32").nli.run(*PAIR)
    assert plain.adapted(Path("adapter")).run(*PAIR).logits == pytest.approx(merged.logits, abs=1e-4)
    assert plain.nli.run(*PAIR).logits != pytest.approx(merged.logits, abs=0.1)


def test_flags_reach_their_own_tokens(tiny):
    table = np.stack([np.zeros(64), np.random.default_rng(1).normal(0, 1, 64)]).astype(np.float32)
    save_file({"encoder.layer.1.flags": table}, "adapter")
    nli = own(tiny("model")).adapted(Path("adapter"))
    moved = np.linalg.norm(nli.run(*PAIR, [0, 1]).states - nli.run(*PAIR).states, axis=1)
    assert moved.argmax() == len(PAIR[0]) + 3


def test_labels_come_in_one_order_whatever_the_model_calls_first(tiny):
    def contradicts(tensors):
        tensors["classifier.bias"][0] = 50

    assert own(tiny("model", change=contradicts)).nli.run(*PAIR).logits.argmax() == 2


def test_eight_bits_give_way_where_they_are_inaccurate(tiny, caplog):
    def drown_the_signal(tensors):
        # A huge feature that has no effect in 32 bits, and swamps the others in 8.
        tensors["encoder.layer.0.intermediate.dense.bias"][0] = 1e4
        tensors["encoder.layer.0.output.dense.weight"][:, 0] = 0
        tensors["encoder.layer.0.output.dense.weight"] *= 10

    assert own(tiny("sound")).nli.network().precision == "int8"
    assert own(tiny("hard", change=drown_the_signal)).nli.network().precision == "float32"
    assert "32 bits" in caplog.text


def test_many_builders_make_one_graph(tiny):
    folder = tiny("model")
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: own(folder).nli.run(*PAIR).logits.tolist(), range(4)))
    assert found == found[:1] * 4
    assert len(list(Path("graphs").rglob("*.onnx"))) == 1


def test_a_cache_that_cannot_be_written_only_costs_time(tiny):
    Path("graphs").write_text("a file where the folder should be")
    assert own(tiny("model")).nli.run(*PAIR).logits.shape == (3,)


def test_a_damaged_graph_is_built_again(tiny):
    folder = tiny("model")
    before = own(folder).nli.run(*PAIR).logits
    [graph] = Path("graphs").rglob("*.onnx")
    graph.write_bytes(graph.read_bytes()[:1000])
    assert own(folder).nli.run(*PAIR).logits == pytest.approx(before)


@pytest.mark.parametrize(
    ("config", "words"),
    [({"model_type": "bart"}, "model_type = bart"), ({"id2label": {"0": "good", "1": "bad"}}, "id2label")],
)
def test_another_kind_of_model_is_refused(tiny, config, words):
    with pytest.raises(JudgeUnavailableError, match=words):
        own(tiny("model", **config)).nli.run(*PAIR)


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json", "config.json"])
def test_a_file_cut_short_names_its_folder_and_the_fix(tiny, name):
    folder = tiny("model")
    (folder / name).write_bytes((folder / name).read_bytes()[:100])
    with pytest.raises(JudgeUnavailableError, match=r"model cannot be loaded.*models pull"):
        own(folder).nli.run(*PAIR)


def test_the_default_model_is_known_under_any_name(models, tiny):
    shutil.copytree(
        models.nli.folder, "mine", copy_function=lambda source, link: Path(link).symlink_to(source)
    )
    assert own("mine").adapter
    assert not own(tiny("other")).adapter
