"""What an answer states: its sentences and their clauses, without markup, courtesies or refusals."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ragcaliper.text import discourse, refusals
from ragcaliper.text.markup import BLANK, bullet_length, cells, is_table_rule, unmarked
from ragcaliper.text.script import fold
from ragcaliper.text.splitting import Piece, bounded, clauses, lines, sentences_in

_LONGEST = 420
_HEADING = re.compile(r"#{1,6}\s|\*\*[^*.。\d]+\*\*\W?$|【[^】]+】$")
_SOURCE_LIST = re.compile(
    r"\W*(?:sources?|references?|citations?|(?:参考|引用|资料)?(?:来源|资料|文献))\W*(?::|$)"
)
_YES_OR_NO = re.compile(r"\W*(?:yes|no|是的?|对的?|不是?|不对|否|有的?|没有|不?可以|不?能|不行)\W*")
_LAST_PAUSE = re.compile(r".*\d.*(?:，|, )")
_SEEN = re.compile(rf"[^\s{BLANK}](?:.*[^\s{BLANK}])?", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Statement:
    """A sentence, list item or table row that states something."""

    wording: str
    """What it says: without markup or citation marks, and with a table's labels."""
    offsets: Sequence[int | None]
    """Where each character of `wording` stands in the original text; None for one that was added."""
    claims: tuple[Piece, ...]
    """Its clauses, as written."""
    heading: str = ""
    """The words that introduce it, if it is an item of a list."""

    @property
    def start(self) -> int:
        return self.claims[0].start

    @property
    def end(self) -> int:
        return self.claims[-1].end


def statements(text: str) -> list[Statement]:
    """What a text states, in order. Greetings, headings, lead-ins and refusals state nothing."""
    return _read(text)[0]


def claims_of(text: str) -> list[Piece]:
    """The clauses of all that a text states. A bare "是" or "42" is one claim."""
    return [claim for statement in statements(text) for claim in statement.claims]


def declines(text: str) -> bool:
    """Whether a text is empty, or refuses to answer and states nothing else."""
    if not refusals.may_refuse(fold(text)):
        return not text.strip()
    stated, refuses = _read(text)
    return refuses and not stated


def _read(text: str) -> tuple[list[Statement], bool]:
    stated: list[Statement] = []
    refuses = False
    for found in _candidates(text):
        parts = [found] if isinstance(found, Statement) else _sorted_out(text, *found)
        refuses |= None in parts
        stated += filter(None, parts)
    if refuses:
        stated = [each for each in stated if not discourse.is_referral(fold(each.wording))]
    # A "Yes." before the full answer is said again by that answer.
    if (refuses or len(stated) > 1) and stated and _YES_OR_NO.fullmatch(fold(stated[0].wording)):
        del stated[0]
    return stated, refuses


def _candidates(text: str) -> Iterator[Statement | tuple[Piece, str]]:
    """Each table row as a statement, and each other sentence with the heading that it stands under."""
    plain = [line for line in lines(unmarked(text)) if re.search(r"[\w|]", line.text)]
    heading, header = "", list[Piece]()
    for line, following in zip(plain, [*plain[1:], None], strict=False):
        if is_table_rule(line):
            continue
        if following and is_table_rule(following):
            header = cells(line)
        elif header and (row := cells(line)):
            yield from _row(text, header, row)
        elif line is not plain[0] and _SOURCE_LIST.match(fold(line.text)):
            heading = BLANK
        elif following and _HEADING.match(text[line.start : line.end], bullet_length(line)):
            heading = _said(line.part(bullet_length(line))).lstrip("# ")
        elif not (heading == BLANK and (bullet_length(line) or line.text[0] == BLANK)):
            bullet = bullet_length(line)
            found = [part for each in _sentences(line.part(bullet)) for part in bounded(each, _LONGEST)]
            heading = heading if bullet else ""
            lead_in = found.pop() if found and following and _said(found[-1])[-1] in ":：" else None
            yield from ((sentence, heading) for sentence in found)
            if lead_in:
                yield from ((fact, "") for fact in _facts_in_lead(lead_in))
                heading = _said(lead_in)[discourse.preamble_length(fold(_said(lead_in))) :]


def _sentences(line: Piece) -> list[Piece]:
    spaced = replace(line, text=line.text.replace(BLANK, " "))
    return line.cut(sentence.end - line.start for sentence in sentences_in(spaced))


def _facts_in_lead(lead_in: Piece) -> list[Piece]:
    """A lead-in such as "The plan costs $9, and includes:" states a figure before it introduces."""
    fact = _LAST_PAUSE.match(lead_in.text, discourse.preamble_length(fold(lead_in.text)))
    return [lead_in.part(*fact.span())] if fact else []


def _sorted_out(text: str, sentence: Piece, heading: str) -> list[Statement | None]:
    """The statements in a sentence, and a None for each refusal."""
    parts = sentence.cut(refusals.turns(fold(sentence.text))) if _refuses(sentence) else [sentence]
    if len(parts) > 1 and not any(map(_refuses, parts)):
        return [None]
    found: list[Statement | None] = []
    for part in parts:
        rest = part.part(discourse.preamble_length(fold(part.text.replace(BLANK, " "))))
        if _refuses(part):
            found.append(None)
        elif not discourse.is_chatter(fold(_said(rest))):
            found += _statement(text, rest, heading)
    return found


def _statement(text: str, sentence: Piece, heading: str) -> list[Statement]:
    pointing = {at for each in discourse.pointers(fold(sentence.text.replace(BLANK, " "))) for at in each}
    kept = [at for at, character in enumerate(sentence.text) if character != BLANK and at not in pointing]
    wording = "".join(sentence.text[at] for at in kept)
    claims = tuple(_as_written(text, clause) for clause in clauses(sentence))
    offsets = [sentence.start + at for at in kept]
    return [Statement(wording, offsets, claims, heading)] if any(map(str.isalnum, wording)) else []


def _refuses(piece: Piece) -> bool:
    return refusals.is_refusal(fold(_said(piece)))


def _row(text: str, header: list[Piece], row: list[Piece]) -> Iterator[Statement]:
    kept: list[tuple[str, int | None]] = []
    for label, cell in zip(header, row, strict=False):
        if _said(cell):
            kept += [(c, None) for c in f"{'; ' if kept else ''}{_said(label)}: "]
            kept += [(c, at) for at, c in enumerate(cell.text, cell.start) if c != BLANK]
    if places := [at for _, at in kept if at is not None]:
        claim = Piece(text[places[0] : places[-1] + 1], places[0], places[-1] + 1)
        yield Statement("".join(c for c, _ in kept), [at for _, at in kept], (claim,))


def _said(piece: Piece) -> str:
    return piece.text.replace(BLANK, "").strip()


def _as_written(text: str, piece: Piece) -> Piece:
    seen = _SEEN.search(piece.text)
    start, end = (piece.start + seen.start(), piece.start + seen.end()) if seen else (piece.start, piece.end)
    # Emphasis that opens or closes inside the piece keeps its other half.
    if text.count("**", start, end) % 2:
        start, end = (
            (start - 2, end)
            if text.endswith("**", 0, start)
            else (start, end + 2 * text.startswith("**", end))
        )
    return Piece(text[start:end], start, end)
