"""A run as Python users hold it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from ragcaliper.language import Language, speaking
from ragcaliper.results.run import Run
from ragcaliper.settings import load_settings
from ragcaliper.store import Store

if TYPE_CHECKING:
    import pandas as pd


class Result(Run):
    """`result.summary.metrics["mrr"].mean` is a mean, and `result["mrr"]` each row's value."""

    @property
    def id(self) -> str:
        return self.info.id

    @property
    def failed(self) -> int:
        """How many scores are missing because the judge or the application failed."""
        return self.summary.failed

    def __getitem__(self, metric: str) -> list[float | None]:
        if metric not in self.info.metrics:
            raise KeyError(metric)
        return self.values[metric].to_list()

    def to_dict(self) -> dict[str, Any]:
        """The summary, as `--json` prints it."""
        slices = {
            tag: [{"value": value, **each.model_dump()} for value, each in self.slices(tag).items()]
            for tag in self.info.by
        }
        about = self.info.model_dump(mode="json", exclude={"id", "samples"})
        return {"run": self.id, **self.summary.model_dump(), "slices": slices, "info": about}

    def to_polars(self) -> pl.DataFrame:
        """One row for each sample: its fields, a column for each metric, `reasons` and `claims`."""
        from ragcaliper.results.export import rows_of

        return rows_of(self)

    def to_pandas(self) -> "pd.DataFrame":
        """The same rows. A score without a value is `pd.NA`, and `reasons` says why."""
        import pandas as pd

        frame = pd.DataFrame(self.to_polars().to_dict(as_series=False))
        return frame.astype(dict.fromkeys(self.info.metrics, "Float64"))

    def export(self, path: str | Path) -> None:
        """Write the rows to a .jsonl, .csv, .xlsx or .parquet file."""
        from ragcaliper.results.export import export_run

        export_run(self, Path(path))

    def to_html(self, lang: Language | None = None) -> str:
        """The report, as one self-contained page."""
        from ragcaliper.report.run_page import run_page

        with speaking(lang):
            return run_page(self)

    def _repr_html_(self) -> str:
        from ragcaliper.report.pages import render

        return render("notebook.html", run=self)

    def __repr__(self) -> str:
        means = ", ".join(
            f"{name}={'None' if each.mean is None else format(each.mean, '.3f')}"
            + (f" ({each.failed} failed)" if each.failed else "")
            for name, each in self.summary.metrics.items()
        )
        return f"<Result {self.info.title}, {self.info.samples} samples: {means}>"


def load_run(name: str, **settings: Any) -> Result:
    """A stored run, by its id or its name; `latest` is the newest."""
    with Store(load_settings(**settings)) as store:
        run = store.run(name)
    return Result.of(run)
