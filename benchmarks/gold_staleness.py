"""How often `gold import` finds a pair's paragraph, and whether `gold check` sees which edits matter.

python -m benchmarks.gold_staleness DATA. The rules were written against the `fit` half of the articles.
gold_sentences.jsonl holds model-written rewordings of the sentence that answers a paragraph's first question.
"""

import argparse
import json
import random
import re
import tempfile
import zlib
from collections import Counter
from pathlib import Path

from ragcaliper import check_gold, import_gold
from ragcaliper.gold.files import read_gold
from ragcaliper.text import sentences

SETS = ("xquad_en", "xquad_zh", "cmrc2018")
HARMFUL = ("number", "name", "deleted", "reworded, then changed")
HARMLESS = ("untouched", "other number", "shuffled", "reworded")
NAME = re.compile(r"[A-Z][a-z]+(?: [A-Z][a-z]+){0,2}")


def split_of(title: str) -> str:
    return ("fit", "test")[zlib.crc32(title.encode()) % 2]


def read(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def is_name(asked: dict) -> bool:
    answer = asked["answers"][0]
    chinese = re.search("谁|哪[里个位座]", asked["question"]) and re.fullmatch("[一-鿿·]{2,8}", answer)
    return bool(NAME.fullmatch(answer) or chinese)


def other_number(text: str, chance: random.Random) -> str:
    return re.sub(r"\d+", lambda found: str(int(found[0]) + chance.randint(1, 9)), text, count=1)


def edit(kind: str, text: str, asked: dict, names: list[str], chance: random.Random) -> str | None:
    """The paragraph after an edit of this kind, or None if it allows none."""
    answer, pieces = asked["answers"][0], [piece.text for piece in sentences(text)]
    whole = rf"(?<![0-9A-Za-z]){re.escape(answer)}(?![0-9A-Za-z])"
    if kind == "number":
        edited = re.sub(whole, other_number(answer, chance), text)
    elif kind == "name" and is_name(asked):
        edited = re.sub(whole, chance.choice([name for name in names if name not in text]), text)
    elif kind == "other number":
        figures = set(re.findall(r"\d+", asked["question"] + answer))
        free = [p for p in pieces if answer not in p and not figures & set(re.findall(r"\d+", p))]
        piece = next((each for each in free if re.search(r"\d", each)), "")
        edited = text.replace(piece, other_number(piece, chance))
    elif kind == "shuffled":  # the opening moves to the end, and brackets and spacing change
        edited = (
            " ".join([*pieces[1:], pieces[0]]).replace("（", " (").replace("）", ") ").replace(", ", ",  ")
        )
    else:
        return {"deleted": "", "untouched": text}.get(kind)
    return edited if edited != text else None


def edited_corpus(paragraphs: list[dict], own: set[str], seed: int) -> tuple[dict, dict]:
    """The new texts, and for one question of each of our `own` paragraphs the kind of edit."""
    chance, texts, kinds = random.Random(seed), {p["id"]: p["text"] for p in paragraphs}, {}
    names = [q["answers"][0] for p in paragraphs for q in p["questions"] if is_name(q)]
    written = read(Path(__file__).with_name("gold_sentences.jsonl"))
    reworded = {row["paragraph"]: row["reworded"] for row in written} if seed < 2 else {}
    for paragraph in (p for p in paragraphs if p["id"] in own):
        text, first = paragraph["text"], paragraph["questions"][0]
        if new := reworded.get(paragraph["id"]):
            old = next(piece.text for piece in sentences(text) if first["answers"][0] in piece.text)
            text = text.replace(old, new)
            options = [("reworded", first, text)]
            if seed:
                changed = (edit(kind, text, first, names, chance) for kind in ("number", "name"))
                options = [("reworded, then changed", first, next(filter(None, changed), None))]
        else:
            kind = chance.choice(["number", "name", "number", "name", "deleted", *HARMLESS[:3]])
            asked = chance.sample(paragraph["questions"], len(paragraph["questions"]))
            options = [(kind, each, edit(kind, text, each, names, chance)) for each in asked]
        for kind, question, new in [option for option in options if option[2] is not None][:1]:
            texts[paragraph["id"]], kinds[question["id"]] = new, kind
    return texts, kinds


def chunked(texts: dict[str, str], size: int, share: float) -> list[dict]:
    """That share of the paragraphs is cut anywhere, even within a word, and gets new ids."""
    chance, rows = random.Random(0), []
    for name, text in texts.items():
        if chance.random() < share:
            rows += [
                {"id": f"{name}-at-{at}", "text": text[at : at + size]} for at in range(0, len(text), size)
            ]
        elif text:
            rows.append({"id": name, "text": text})
    return rows


def measure(data: Path, name: str, options: argparse.Namespace) -> None:
    paragraphs = read(data / "corpus" / f"{name}.jsonl")
    own = [p for p in paragraphs if split_of(p["title"]) == options.split][: options.paragraphs]
    homes = {q["id"]: p for p in own for q in p["questions"]}
    pairs = [
        {"id": q["id"], "question": q["question"], "answer": q["answers"][0]}
        for p in own
        for q in p["questions"]
    ]
    with tempfile.TemporaryDirectory() as folder:
        import_gold(pairs, gold := Path(folder) / "gold.jsonl", paragraphs, progress=False)
        cases = read_gold(gold).samples.to_dicts()
    right = [case for case in cases if case["relevant_ids"] == [homes[case["id"]]["id"]]]
    print(
        f"{name}: import found the paragraph for {len(right)} of {len(cases)}, {len(right) / len(cases):.1%}"
    )
    shapes = {
        "as imported": right,
        "paragraph as evidence": [case | {"evidence": [homes[case["id"]]["text"]]} for case in right],
        "no evidence": [case | {"evidence": None} for case in right],
    }
    for shape in options.shapes or shapes:
        flagged, counts = Counter(), Counter()
        for seed in range(options.rounds):
            texts, kinds = edited_corpus(paragraphs, {p["id"] for p in own}, seed)
            corpus = chunked(texts, 400 if "en" in name else 150, (0, 0, 1, 0.25)[seed % 4])
            taken = [case for case in shapes[shape] if case["id"] in kinds]
            report = check_gold(taken, corpus, progress=False)
            assert not report.counts["unchecked"], report.problems
            for case in taken:
                kind, why = kinds[case["id"]], report.problems[case["id"]].get("stale")
                counts[kind] += 1
                flagged[kind] += bool(why)
                if options.errors and bool(why) != (kind in HARMFUL):
                    print("   ", seed, kind, case["question"], case["reference"], why, sep=" | ")
        for title, group in (("found", HARMFUL), ("false alarms", HARMLESS)):
            hits, total = (sum(counter[kind] for kind in group) for counter in (flagged, counts))
            parts = ", ".join(f"{kind} {flagged[kind]}/{counts[kind]}" for kind in group)
            print(f"  {shape}: {title} {hits}/{total} = {hits / total:.1%} ({parts})", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=("fit", "test"), default="test")
    parser.add_argument("--paragraphs", type=int, default=260)
    parser.add_argument("--rounds", type=int, default=4, help="The third recuts all, the fourth a quarter.")
    parser.add_argument("--sets", nargs="*", default=SETS)
    parser.add_argument("--shapes", nargs="*")
    parser.add_argument("--errors", action="store_true")
    arguments = parser.parse_args()
    for each in arguments.sets:
        measure(arguments.data, each, arguments)
