"""A folder of documents as chunks."""

import hashlib
import re
from collections.abc import Callable
from pathlib import Path

import polars as pl

from ragcaliper.errors import InputError
from ragcaliper.extras import require
from ragcaliper.files import MAX_DOCUMENT_BYTES, check_size, read_text
from ragcaliper.language import tr
from ragcaliper.text import language_of
from ragcaliper.text.script import HAN

_CHUNK_CHARACTERS = {"en": 1200, "zh": 400}
_NOT_CONTENT = ("head", "script", "style", "nav", "noscript", "template")
_SECTION = re.compile(r"(?<=\n\n)(?=#{1,6} )")
_HEADINGS_ONLY = re.compile(r"(?:\s*#{1,6} [^\n]*(?:\n|$))+")


def is_document(path: Path) -> bool:
    return path.suffix.lower() in _PARSERS


def read_documents(place: Path, encoding: str | None = None) -> pl.DataFrame:
    """`id`, `text` and `document` for each chunk of a folder's documents, or of one document.

    An id is the document's path and a hash of the chunk, so it lasts for as long as the chunk does.
    """
    rows: dict[str, tuple[str, str, str]] = {}
    for name, path in _documents(place).items():
        for text in _chunks(_parse(path, encoding)):
            key = f"{name}#{hashlib.sha256(text.encode()).hexdigest()[:8]}"
            rows[key] = (key, text, name)
    if not rows:
        endings = " ".join(_PARSERS)
        raise InputError(
            tr(
                f"{place} holds no document with text. Documents end in one of {endings}.",
                f"{place} 中没有含文字的文档。文档的扩展名应为以下之一：{endings}。",
            )
        )
    return pl.DataFrame(list(rows.values()), ["id", "text", "document"], orient="row")


def _documents(place: Path) -> dict[str, Path]:
    """By name, without hidden files and Word's lock files."""
    if not place.is_dir():
        return {place.name: place}
    paths = {path.relative_to(place).as_posix(): path for path in place.rglob("*") if is_document(path)}
    return {
        name.encode(errors="replace").decode(): path
        for name, path in sorted(paths.items())
        if path.is_file() and not re.search(r"(^|/)(\.|~\$)", name)
    }


def _parse(path: Path, encoding: str | None) -> str:
    try:
        check_size(path, path.stat().st_size, MAX_DOCUMENT_BYTES)
        return re.sub(r"\r\n?", "\n", _PARSERS[path.suffix.lower()](path, encoding))
    except InputError:
        raise
    except Exception as error:  # each parser has errors of its own for a damaged file
        raise InputError(
            tr(
                f"Cannot read {path} ({error}). Mend it, or move it out of the corpus.",
                f"无法读取 {path}（{error}）。请修复该文件，或将其移出语料目录。",
            )
        ) from error


def _chunks(text: str) -> list[str]:
    """Each section on its own, so that an edit in one moves no boundary in another."""
    from semantic_text_splitter import TextSplitter  # its MarkdownSplitter cuts at quotes and apostrophes

    splitter = TextSplitter(_CHUNK_CHARACTERS[language_of(text[:5000])])
    chunks, headings = [], ""
    for section in filter(None, _SECTION.split(text)):
        for chunk in splitter.chunks(section):
            if _HEADINGS_ONLY.fullmatch(chunk):  # of no use alone, and needed by what follows
                headings += chunk + "\n\n"
            else:
                chunks.append(headings + chunk)
                headings = ""
    return chunks


def _html(path: Path, encoding: str | None) -> str:
    return _as_markdown(read_text(path, encoding))


def _word(path: Path, _encoding: str | None) -> str:
    with path.open("rb") as file:
        converted = require("mammoth", "documents").convert_to_html(file, convert_image=lambda _image: [])
    return _as_markdown(converted.value)


def _as_markdown(html: str) -> str:
    converter = require("markdownify", "documents").MarkdownConverter(
        heading_style="atx",
        strip=["a", "img", "b", "strong", "i", "em"],
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
    )
    page = require("bs4", "documents").BeautifulSoup(html, "html.parser")
    for element in page(_NOT_CONTENT):
        element.extract()
    return str(converter.convert_soup(page))


def _pdf(path: Path, _encoding: str | None) -> str:
    with require("pypdfium2", "documents").PdfDocument(path) as pages:
        text = "\n\n".join(page.get_textpage().get_text_bounded() for page in pages)
    if not text.strip():
        raise ValueError(tr("it has no text; a scan needs OCR first", "其中没有文字，扫描件须先做 OCR"))
    text = text.replace("\x02", "")  # marks a word that was hyphenated at the end of a line
    # A line that ends in mid-sentence was only wrapped.
    return re.sub(r"(?<=[\w,]) ?\r\n(?=\w)", " ", re.sub(rf"(?<=[{HAN}，、])\r\n(?=[{HAN}])", "", text))


_PARSERS: dict[str, Callable[[Path, str | None], str]] = {
    **dict.fromkeys((".md", ".markdown", ".mdx", ".rst", ".txt"), read_text),
    **dict.fromkeys((".html", ".htm"), _html),
    ".pdf": _pdf,
    ".docx": _word,
}
