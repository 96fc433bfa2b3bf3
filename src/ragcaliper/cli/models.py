"""`ragcaliper models`."""

from pathlib import Path

from cyclopts import App

from ragcaliper.judges.local.models import shared_models
from ragcaliper.judges.local.sources import Source
from ragcaliper.language import tr
from ragcaliper.report.terminal import note
from ragcaliper.settings import load_settings

app = App(name="models")


@app.command
def pull(folder: Path | None = None, /, *, mirror: str | None = None) -> None:
    """Download the local judge's models, and check that they run.

    Args:
        folder: Also copy them into this folder, which can be carried to a machine without internet access.
        mirror: The address of a Hugging Face mirror, such as https://hf-mirror.com.
    """
    settings = load_settings(local={"mirror": mirror}).local.model_copy(update={"folder": None})
    for name in dict.fromkeys([settings.nli_model, settings.english_model, settings.embedding_model]):
        source = Source(name, settings)
        note(f"{name} → {source.copy_to(folder) if folder else source.locate()}")
    models = shared_models(settings)
    models.nli.network()
    for each in (models, models.english):
        each.adapted(each.adapter).network()
    models.encoder.network()
    note(tr("The local judge now works offline.", "本地评审现在可以离线使用。"))
    if folder:
        setting = f"RAGCALIPER_LOCAL__FOLDER={folder.resolve()}"
        note(tr(f"To use that folder or a copy, set {setting}", f"要使用该目录或其副本，请设置 {setting}"))
