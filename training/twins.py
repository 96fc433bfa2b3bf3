"""Written sentences about the public documents, each with a twin that differs by one fault."""

import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from training.examples import WRITTEN, Example, marked, rows_of

_CHOICE = re.compile(r"\{([^{}|~]*)([|~])([^{}|~]*)\}")


def twin_examples(data: Path, first: float = 0, last: float = 1) -> Iterator[Example]:
    """A stretch of them, in shuffled order. Each comes after the sentence that may name its subject."""
    documents = {
        (path.stem, row["id"]): row
        for folder in ("faithfulness", "corpus")
        for path in (data / folder).glob("*.jsonl")
        for row in rows_of(path)
    }
    for path in sorted((WRITTEN / "twins").glob("*.jsonl")):
        for row in rows_of(path):
            document, before = documents[row["set"], row["id"]], ""
            shared = f"twins_{path.stem}", document["group"], row["question"]
            contexts = document.get("contexts") or [document["text"]]
            for sentence in row["sentences"]:
                right = _CHOICE.sub(r"\1", sentence).strip()
                wanted = first <= zlib.crc32(sentence.encode()) / 2**32 < last
                for said in filter(None, dict.fromkeys([right, _CHOICE.sub(_faulty, sentence)] * wanted)):
                    yield marked(
                        *shared, contexts, before + said, "", judged_from=len(before), family=sentence
                    )
                before = f"{right}\n" if right else before


def _faulty(choice: re.Match[str]) -> str:
    """Marks only the words that the right wording lacks, where the faulty one just adds to it."""
    right, kind, wrong = choice.groups()
    marks = "⟪⟫" if kind == "|" else "⟦⟧"
    start = len(right) if kind == "~" and wrong.startswith(right) else 0
    end = len(wrong) - (len(right) if kind == "~" and not start and wrong.endswith(right) else 0)
    return f"{wrong[:start]}{marks[0]}{wrong[start:end]}{marks[1]}{wrong[end:]}"
