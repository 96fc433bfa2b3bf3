"""Trace exports of OTLP/HTTP, in protobuf or JSON. A span's attributes are read only when asked for."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from google.protobuf import json_format
from google.protobuf.message import DecodeError, Message
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from ragcaliper.errors import InputError
from ragcaliper.language import tr

PROTOBUF, JSON = "application/x-protobuf", "application/json"

_REMOTE_PARENT = 0x200
_JSON_IDS = ("traceId", "spanId", "parentSpanId", "links")  # hex, where protobuf's own JSON has base64
_TRACE_ID, _SPAN_ID = re.compile("(?!0+$)[0-9a-f]{32}"), re.compile("(?!0+$)[0-9a-f]{16}")


class Header(NamedTuple):
    """A span, as far as sampling needs it."""

    trace: str
    id: str
    parent: str
    flags: int
    span: Span | dict[str, Any]
    resource: Resource

    def check(self) -> None:
        if not (_TRACE_ID.fullmatch(self.trace) and _SPAN_ID.fullmatch(self.id) and self.parent.isascii()):
            raise InputError(
                tr("A span has no valid trace id or span id.", "span 缺少有效的链路或 span ID。")
            )

    @property
    def root(self) -> bool:
        """Whether this service's part of the trace starts here."""
        return not self.parent.strip("0") or bool(self.flags & _REMOTE_PARENT)

    def read(self) -> dict[str, Any]:
        """Its `name`, `start`, `end`, `error`, `attributes` and `resource`."""
        span = self.span
        if isinstance(span, dict):
            span = _parsed({key: value for key, value in span.items() if key not in _JSON_IDS}, Span())
        failed = span.status.code == Status.STATUS_CODE_ERROR
        return {
            "name": span.name,
            "start": span.start_time_unix_nano,
            "end": span.end_time_unix_nano,
            "error": (span.status.message.strip().partition("\n")[0] or "error") if failed else None,
            "attributes": _mapping(span.attributes),
            "resource": _mapping(self.resource.attributes),
        }


def decode(body: bytes, kind: str) -> Iterator[Header]:
    try:
        yield from _from_json(body) if kind == JSON else _from_protobuf(body)
    except (DecodeError, ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        cause = str(error)[:200]
        raise InputError(
            tr(f"The body is not an OTLP trace export: {cause}", f"请求体不是 OTLP 链路数据：{cause}")
        ) from None


def reply(kind: str, rejected: int = 0, why: str = "") -> bytes:
    response = service.ExportTraceServiceResponse()
    if rejected:
        response.partial_success.rejected_spans, response.partial_success.error_message = rejected, why
    return _encoded(response, kind)


def failure(kind: str, message: str) -> bytes:
    """A `google.rpc.Status`. Its message is field 2, as that of a span's status is."""
    return _encoded(Status(message=message.encode(errors="replace").decode()), kind)


def _encoded(message: Message, kind: str) -> bytes:
    return json_format.MessageToJson(message).encode() if kind == JSON else message.SerializeToString()


def _from_protobuf(body: bytes) -> Iterator[Header]:
    for group in service.ExportTraceServiceRequest.FromString(body).resource_spans:
        resource = group.resource
        for span in (span for scope in group.scope_spans for span in scope.spans):
            trace, own, parent = span.trace_id.hex(), span.span_id.hex(), span.parent_span_id.hex()
            yield Header(trace, own, parent, span.flags, span, resource)


def _from_json(body: bytes) -> Iterator[Header]:
    export = json.loads(body or "{}")
    if export and "resourceSpans" not in export:
        raise ValueError(
            tr("no resourceSpans. Samples go to /v1/samples.", "缺少 resourceSpans。样本请发往 /v1/samples。")
        )
    for group in export.get("resourceSpans") or ():
        resource = _parsed(group.get("resource") or {}, Resource())
        for span in (span for scope in group.get("scopeSpans") or () for span in scope.get("spans") or ()):
            trace, own, parent = ((span.get(key) or "").lower() for key in _JSON_IDS[:3])
            yield Header(trace, own, parent, int(span.get("flags") or 0), span, resource)


def _parsed(given: dict[str, Any], message: Any) -> Any:
    try:
        return json_format.ParseDict(given, message, ignore_unknown_fields=True)
    except (json_format.ParseError, SystemError) as error:  # the second for half a character in a key
        raise ValueError(str(error)) from None


def _mapping(pairs: Iterable[KeyValue]) -> dict[str, Any]:
    return {pair.key: _value(pair.value) for pair in pairs}


def _value(value: AnyValue) -> Any:
    match kind := value.WhichOneof("value"):
        case "array_value":
            return [_value(item) for item in value.array_value.values]
        case "kvlist_value":
            return _mapping(value.kvlist_value.values)
        case "bytes_value" | None:
            return None
    return getattr(value, kind)
