"""From the fields that an application gave to its output, or to the reason that there is none."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

from ragcaliper.errors import InputError, TargetError
from ragcaliper.language import tr
from ragcaliper.samples.aliases import plan_columns
from ragcaliper.samples.documents import as_document
from ragcaliper.samples.reader import sample_from
from ragcaliper.samples.sample import OUTPUT_FIELDS, Sample
from ragcaliper.targets.application import TransientError

REPLY_FIELDS = tuple(name for name in OUTPUT_FIELDS if name not in ("latency", "target_error"))
_RETRIEVAL_FIELDS = ("contexts", "context_ids", "retrieved_ids", "reranked_ids")
_LOOSE_ANSWERS = ("result", "text", "reply")
_LOOSE_CONTEXTS = ("sources", "documents", "docs", "chunks")


def read_output(fields: Mapping[str, Any]) -> Sample:
    """A reply without an answer is a retriever's, and passes. One whose answer is null has failed."""
    check_error(fields)
    given = _output_fields(fields)
    try:
        output = sample_from(given)
    except InputError as error:
        cause = str(error)
        raise TargetError(tr(f"The reply cannot be read. {cause}", f"无法解析应用的响应。{cause}")) from error
    retrieves = any(getattr(output, name) is not None for name in _RETRIEVAL_FIELDS)
    if output.answer is None and ("answer" in given or not retrieves):
        keys = ", ".join(name for name, value in fields.items() if value is not None) or "-"
        raise TargetError(
            tr(
                f"The reply has no answer. Return it as `answer`, or give its path under [target.response]. "
                f"Keys found: {keys}",
                f"响应中没有回答。请以 answer 字段返回，或在 [target.response] 中指定路径。现有字段：{keys}",
            )
        )
    return Sample(**{name: _encodable(getattr(output, name)) for name in REPLY_FIELDS})


def join_chunks(chunks: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """A streamed reply: the pieces of its answer joined, and the last value of every other field."""
    fields: dict[str, Any] = {}
    pieces = []
    for chunk in chunks:
        check_error(chunk)
        given = {name: value for name, value in _output_fields(chunk).items() if value is not None}
        if "answer" in given:
            pieces.append(str(given["answer"]))
        fields |= given
    return fields | {"answer": join_pieces(pieces) if pieces else None}


def join_pieces(pieces: Sequence[str]) -> str:
    """The text of a stream, also of one that sends all of it so far each time, or once more at the end."""
    texts = [piece for piece in pieces if piece]
    # Two pieces prove nothing: "1" and "1" make 11.
    if len(texts) > 2 and texts[-1] != texts[0]:
        grows = all(later.startswith(earlier) for earlier, later in pairwise(texts))
        if (grows and len(set(texts)) > 2) or texts[-1] == "".join(texts[:-1]):
            return texts[-1]
    return "".join(texts)


def check_error(fields: Mapping[str, Any]) -> None:
    """Raise if the application reports a failure, whatever else it gave."""
    if error := fields.get("error") or fields.get("target_error"):
        raise reported(error)


def reported(error: Any) -> TransientError:
    cause = (error.get("message") or error) if isinstance(error, Mapping) else error
    return TransientError(tr(f"The application reported an error: {cause}", f"应用报告了错误：{cause}"))


def _encodable(value: Any) -> Any:
    """JavaScript servers cut text between an emoji's halves: rejoin them, and replace one left alone."""
    if isinstance(value, str):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return [_encodable(item) for item in value] if isinstance(value, list) else value


def _output_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Under their own names. The rest is never read, so an echoed input or a trace cannot spoil a reply."""
    given = {field: fields[name] for field, name in _names(tuple(fields)).items()}
    answers = [
        fields[name] for name in _LOOSE_ANSWERS if isinstance(fields.get(name), str | None) and name in fields
    ]
    # A list of sources is often only file names or links, which are not what the generator saw.
    contexts = [fields[name] for name in _LOOSE_CONTEXTS if _are_documents(fields.get(name))]
    loose = {name: found[0] for name, found in (("answer", answers), ("contexts", contexts)) if found}
    return loose | given


@lru_cache(maxsize=256)
def _names(keys: tuple[str, ...]) -> dict[str, str]:
    planned = plan_columns(keys, {}, "").fields
    return {
        field: field if field in keys else planned[field][0] for field in REPLY_FIELDS if field in planned
    }


def _are_documents(value: Any) -> bool:
    return (
        isinstance(value, list) and bool(value) and all(isinstance(v, dict) and as_document(v) for v in value)
    )
