"""Opening a user's file: gzip, the text encoding and the limits of size."""

import codecs
import gzip
import io
import logging
import math
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

from ragcaliper.errors import InputError
from ragcaliper.language import tr

MAX_FILE_BYTES = 8 << 30
"""For the formats that are read in blocks, after decompression."""
MAX_DOCUMENT_BYTES = 1 << 30
"""For what is parsed in one piece: a JSON document, a workbook."""
MAX_LINE_BYTES = 64 << 20
BLOCK_BYTES = 4 << 20
AUTO = "auto"
"""The default of `--encoding`. It detects as None does, and shows that the option can reach this file."""

_INSIDE_CHARACTERS = bytes(range(0x30, 0x100))
_ENCODINGS = ["utf_8", "utf_16", "gb2312", "gb18030", "cp1252"]
_UNMARKED_UTF16 = ["utf_16_le", "utf_16_be"]
"""Nearly any bytes fit these, so they are tried only where there are zero bytes, as in their line ends."""
_FEW_WIDE = 0.1
"""A share of bytes in wide characters. Below it, GBK and Windows-1252 are easily taken for each other."""
_guessed: set[tuple[str, str]] = set()


def check_size(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            tr(
                f"{path} holds more than the limit of {limit >> 20:,} MiB. Split it.",
                f"{path} 的内容超过了 {limit >> 20:,} MiB 的上限。请拆分文件。",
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


def read_text(path: Path, encoding: str | None = None) -> str:
    """The whole of a text file, with its line ends as they are."""
    return joined(utf8_chunks(path, encoding), path).decode()


def joined(chunks: Iterable[bytes], path: Path) -> bytes:
    whole = io.BytesIO()
    for chunk in chunks:
        check_size(path, whole.tell() + len(chunk), MAX_DOCUMENT_BYTES)
        whole.write(chunk)
    return whole.getvalue()


def utf8_chunks(path: Path, encoding: str | None = None) -> Iterator[bytes]:
    """A text file in any encoding as UTF-8, a few megabytes at a time and without a byte-order mark."""
    with open_bytes(path) as stream:
        head = stream.read(BLOCK_BYTES)
        nameable = encoding is not None
        if not encoding or encoding == AUTO:
            encoding = detect_encoding(head, path.name, nameable=nameable)
        decoder, size = _decoder(encoding), 0
        unchanged = codecs.lookup(encoding).name == "utf-8"
        for chunk in chain([head], iter(lambda: stream.read(BLOCK_BYTES), b""), [b""]):
            needs_no_check = unchanged and chunk.isascii() and not decoder.getstate()[0]
            try:
                text = "" if needs_no_check else decoder.decode(chunk, final=not chunk)
            except UnicodeError as error:
                line = _line_at(stream, size + getattr(error, "start", 0))
                problem = tr(
                    f"{path}, line {line}: not {encoding} text. ",
                    f"{path} 第 {line} 行：不是 {encoding} 编码的文本。",
                )
                raise InputError(problem + _remedy(nameable)) from error
            data = chunk if unchanged else text.encode(errors="replace")
            check_size(path, size + len(chunk), MAX_FILE_BYTES)
            yield data if size else data.removeprefix(codecs.BOM_UTF8)
            size += len(chunk)


def _line_at(stream: io.BufferedIOBase, offset: int) -> int:
    stream.seek(0)
    before = (stream.read(min(BLOCK_BYTES, offset - start)) for start in range(0, offset, BLOCK_BYTES))
    return 1 + sum(chunk.count(b"\n") for chunk in before)


def _remedy(nameable: bool) -> str:
    if nameable:
        return tr("Name its encoding with --encoding.", "请用 --encoding 指定编码。")
    return tr("Save it as UTF-8.", "请将其另存为 UTF-8 编码。")


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "a".encode(encoding)  # refuses codecs such as base64, which are not for text
        return codecs.getincrementaldecoder(encoding)()
    except LookupError:
        raise InputError(
            tr(
                f"There is no encoding {encoding!r}. Try utf-8, gb18030 or utf-16.",
                f"没有名为 {encoding!r} 的编码。可以试试 utf-8、gb18030 或 utf-16。",
            )
        ) from None


def detect_encoding(head: bytes, name: str, *, nameable: bool = False) -> str:
    """The encoding of the file `name`, from its first block."""
    wide = b"\0" in head
    if len(head) == BLOCK_BYTES:  # a sample that ends in mid-character fits no encoding
        head = head[: (head.rfind(b"\n", 0, -1) | 1) + 1 or None] if wide else head.rstrip(_INSIDE_CHARACTERS)
    if not wide:
        with suppress(UnicodeDecodeError):
            head.decode()
            return "utf-8"
    from charset_normalizer import from_bytes  # not before, since every command reads the settings

    candidates = _ENCODINGS + _UNMARKED_UTF16 if wide else _ENCODINGS
    matches = from_bytes(head, cp_isolation=candidates, threshold=math.inf, preemptive_behaviour=False)
    # The library ranks by how natural the text looks, and so misjudges half of the GBK files that are
    # mostly English. Bytes hardly ever fit the strict encodings by chance.
    possible = {each for match in matches for each in match.could_be_from_charset}
    if not (best := matches.best()):
        return "utf-8"
    chinese = "gb2312" in possible or ("gb18030" in possible and "–".encode("gbk") in head)
    encoding = "gb18030" if chinese and not wide else best.encoding
    if {"gb18030", "cp1252"} <= possible and not wide and (not chinese or best.multi_byte_usage < _FEW_WIDE):
        _warn_of_guess(name, encoding, nameable)
    return encoding


def _warn_of_guess(name: str, encoding: str, nameable: bool) -> None:
    """Once, however often the file is read."""
    if (name, encoding) not in _guessed:
        _guessed.add((name, encoding))
        guess = tr(
            f"{name!r} is read as {encoding}, by a guess. ", f"{name!r} 已按 {encoding} 读取，但这只是推测。"
        )
        logging.getLogger(__name__).warning(guess + _remedy(nameable))


def line_blocks(chunks: Iterable[bytes], path: Path) -> Iterator[bytes]:
    """The same bytes, cut only at the ends of lines."""
    rest = b""
    for chunk in chunks:
        if end := (chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1):
            yield b"".join((rest, memoryview(chunk)[:end]))
            rest = b""
        rest += chunk[end:]
        if len(rest) > MAX_LINE_BYTES:
            raise InputError(
                tr(
                    f"{path} has a line longer than the limit of {MAX_LINE_BYTES >> 20} MiB.",
                    f"{path} 中有一行超过了 {MAX_LINE_BYTES >> 20} MiB 的上限。",
                )
            )
    if rest:
        yield rest
