"""Plain samples and feedback, as applications send them."""

from collections.abc import Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Annotated, Any, Literal
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.monitor.privacy import LONGEST_NAME
from ragcaliper.samples.reader import sample_from
from ragcaliper.samples.table import as_text
from ragcaliper.store.schema_monitor import storable

_TIME = TypeAdapter(datetime)


class Feedback(BaseModel):
    """What one user thought of an answer. A later message from them adds to it, or changes it."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)

    trace_id: Annotated[str, Field(min_length=1, max_length=LONGEST_NAME)]
    user: str | None = None
    thumbs: Literal["up", "down"] | None = None
    rating: Annotated[float, Field(ge=1, le=5)] | None = None
    comment: Annotated[str, Field(max_length=10_000)] | None = None
    values: Annotated[dict[Annotated[str, Field(max_length=LONGEST_NAME)], float], Field(max_length=50)] = {}
    """Other outcomes by name, such as `{"resolved": 1}`."""

    @property
    def satisfaction(self) -> float | None:
        if self.rating is not None:
            return (self.rating - 1) / 4
        return None if self.thumbs is None else float(self.thumbs == "up")


def read_message(message: object) -> tuple[str, dict[str, Any], Feedback | None]:
    """A plain sample's trace id, its fields with its `time`, and any feedback that came with it."""
    if not isinstance(message, Mapping):
        raise InputError(tr("A sample is a JSON object.", "样本应为 JSON 对象。"))
    row = dict(message)
    when = row.pop("time", row.pop("timestamp", None))
    said, named = row.pop("feedback", None), row.pop("trace_id", None)
    nested = [row.pop(key) for key in ("metadata", "tags") if isinstance(row.get(key), Mapping)]
    fields = {name: value for name, value in asdict(sample_from(row)).items() if value is not None}
    if "answer" not in fields and "target_error" not in fields:
        raise InputError(
            tr("A sample needs an answer, or a target_error.", "样本须有 answer 或 target_error。")
        )
    own = fields.pop("id")
    trace_id = canonical_id(as_text(named) or own or uuid4().hex)
    fields["tags"] = {str(key): value for tags in (*nested, fields["tags"]) for key, value in tags.items()}
    if when is not None:
        fields["time"] = _seconds(when)
    if said is None:
        return trace_id, fields, None
    given = said if isinstance(said, Mapping) else {"thumbs": said}
    return trace_id, fields, read_feedback({"user": fields.get("user"), **given, "trace_id": trace_id})


def read_feedback(message: object) -> Feedback:
    try:
        return Feedback.model_validate(message)
    except ValidationError as error:
        places = {".".join(map(str, ("feedback", *each["loc"]))): each["msg"] for each in error.errors()}
        faults = (f"{place}: {fault}" for place, fault in places.items())
        raise InputError("; ".join(faults)) from None


def canonical_id(trace_id: str) -> str:
    """OpenTelemetry's ids are the same in either letter case."""
    if len(trace_id) > LONGEST_NAME:
        raise InputError(
            tr(f"An id has at most {LONGEST_NAME} characters.", f"ID 最长 {LONGEST_NAME} 个字符。")
        )
    is_hex = len(trace_id) == 32 and not trace_id.lower().strip("0123456789abcdef")
    return trace_id.lower() if is_hex else storable(trace_id)


def _seconds(when: object) -> float:
    try:
        time = _TIME.validate_python(when)
    except ValidationError:
        raise InputError(
            tr("time is ISO 8601, or seconds since 1970.", "time 应为 ISO 8601 时间或 Unix 时间戳。")
        ) from None
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
