"""A run, read the way ragas's result is."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ragcaliper.runs.result import Result

if TYPE_CHECKING:
    import pandas as pd

FIELD_OF = {
    "user_input": "question",
    "retrieved_contexts": "contexts",
    "reference_contexts": "evidence",
    "response": "answer",
    "reference": "reference",
}


@dataclass(frozen=True)
class EvaluationResult:
    run: Result
    """The stored run, with intervals, reasons and claims."""
    columns: Mapping[str, str]
    """The metric of the run behind each column."""

    def __getitem__(self, column: str) -> list[float | None]:
        return self.run[self.columns[column]]

    @property
    def scores(self) -> list[dict[str, float | None]]:
        rows = zip(*(self[column] for column in self.columns), strict=True)
        return [dict(zip(self.columns, row, strict=True)) for row in rows]

    def to_dict(self) -> dict[str, float | None]:
        """The means."""
        return {column: self.run.summary.metrics[name].mean for column, name in self.columns.items()}

    def to_pandas(self) -> "pd.DataFrame":
        """The sample's fields under ragas's names, then a column for each metric."""
        import pandas as pd

        samples = self.run.samples
        fields = {name: samples[field].to_list() for name, field in FIELD_OF.items() if field in samples}
        if "reference" in fields:
            fields["reference"] = [
                each[0] if each and len(each) == 1 else each for each in fields["reference"]
            ]
        return pd.DataFrame(fields | {column: pd.array(self[column], "Float64") for column in self.columns})

    def __repr__(self) -> str:
        means = (
            f"{column!r}: {mean if mean is None else f'{mean:.4f}'}"
            for column, mean in self.to_dict().items()
        )
        return "{" + ", ".join(means) + "}" + (f" ({self.run.failed} failed)" if self.run.failed else "")
