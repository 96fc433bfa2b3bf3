"""Opening a user's file: gzip, the text encoding and the limits of size."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from ragcaliper.errors import InputError
from ragcaliper.language import tr

MAX_FILE_BYTES = 8 << 30
"""For the formats that are read in batches, after decompression."""
MAX_DOCUMENT_BYTES = 1 << 30
"""For what is parsed in one piece: a JSON document, a workbook."""
MAX_LINE_CHARACTERS = 64 << 20

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "gb18030", "cp1252"]
_DETECTION_BYTES = 1 << 20


def check_size(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            tr(
                f"{path} holds more than the limit of {limit >> 20:,} MiB. Split it, or use Parquet.",
                f"{path} 的内容超过了 {limit >> 20:,} MiB 的上限。请拆分文件，或改用 Parquet。",
            )
        )


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedIOBase]:
    """The file's bytes, decompressed if its name ends in .gz. A failure to read becomes an InputError."""
    try:
        check_size(path, path.stat().st_size, MAX_FILE_BYTES)
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            yield stream
    except FileNotFoundError:
        raise InputError(tr(f"There is no file {path}.", f"找不到文件 {path}。")) from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(tr(f"Cannot read {path}: {cause}.", f"无法读取 {path}：{cause}。")) from error


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[TextIO]:
    """The file as text, with its line ends as they are and without a byte-order mark."""
    with open_bytes(path) as stream:
        encoding = encoding or _detect_encoding(stream)
        try:
            codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
            text = io.TextIOWrapper(stream, codec, newline="")  # type: ignore[type-var]
        except LookupError:
            raise InputError(
                tr(
                    f"There is no encoding {encoding!r}. Try utf-8, gb18030 or utf-16.",
                    f"没有名为 {encoding!r} 的编码。可以试试 utf-8、gb18030 或 utf-16。",
                )
            ) from None
        try:
            if text.read(1) != "\ufeff":
                text.seek(0)
            yield text
        except UnicodeError as error:
            raise InputError(
                tr(
                    f"{path} is not valid {encoding} text ({error}). Name its encoding with --encoding.",
                    f"{path} 不是有效的 {encoding} 文本（{error}）。请用 --encoding 指定它的编码。",
                )
            ) from error


def _detect_encoding(stream: io.BufferedIOBase) -> str:
    from charset_normalizer import from_bytes

    head = stream.read(_DETECTION_BYTES) + stream.readline(MAX_LINE_CHARACTERS)
    if stream.read(1) == b"\0":  # the second half of a UTF-16 line feed
        head += b"\0"
    stream.seek(0)
    match = from_bytes(head, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    return match.encoding if match else "utf-8"


def lines_of(text: TextIO, path: Path) -> Iterator[str]:
    """The lines of an open file, within the limits of size."""
    size = 0
    while line := text.readline(MAX_LINE_CHARACTERS):
        size += len(line)
        if len(line) == MAX_LINE_CHARACTERS or size > MAX_FILE_BYTES:
            check_size(path, size, MAX_FILE_BYTES)
            raise InputError(
                tr(
                    f"{path} has a line of more than {MAX_LINE_CHARACTERS:,} characters, the limit.",
                    f"{path} 中有一行超过了 {MAX_LINE_CHARACTERS:,} 个字符的上限。",
                )
            )
        yield line
