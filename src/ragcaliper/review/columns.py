"""The columns in which people give their opinion: labels, ratings and thumbs."""

from ragcaliper.samples.cells import number
from ragcaliper.samples.table import Table, as_text

ITEM = ("item", "item_id", "id", "sample", "条目", "样本", "编号")
RATER = ("rater", "reviewer", "annotator", "rater_id", "标注人", "标注员", "评审人")
LABEL = ("label", "verdict", "rating", "score", "标签", "标注", "评分")

_YES = frozenset(["true", "yes", "y", "up", "like", "是", "赞", "满意"])
_NO = frozenset(["false", "no", "n", "down", "dislike", "否", "踩", "不满意"])


def texts(table: Table, column: str | None) -> list[str]:
    """A column's cells as trimmed text; "" where a cell is blank or the column absent."""
    cells = table.frame[column].to_list() if column else [None] * table.frame.height
    return [(as_text(cell) or "").strip() for cell in cells]


def rating(cell: str) -> float | None:
    """A number, where yes and thumbs up are 1 and their opposites 0. Anything else is a ValueError."""
    word = cell.strip().casefold()
    return 1.0 if word in _YES else 0.0 if word in _NO else number(cell)
