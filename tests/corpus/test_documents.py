import zipfile
from pathlib import Path

import pytest

from ragcaliper import InputError
from ragcaliper.corpus.reading import read_corpus
from ragcaliper.corpus.search import Index
from ragcaliper.corpus.shortlist import shortlist

WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"


@pytest.fixture
def folder():
    Path("docs/.git").mkdir(parents=True)
    return Path("docs")


def test_every_format_gives_its_text(folder, page):
    (folder / "a.md").write_text("# Fares\n\nA ride costs 2 dollars.", "utf-8")
    (folder / "b.TXT").write_bytes("门店每天上午九点开门，周一闭店盘点。".encode("gbk"))
    (folder / "c.html").write_text(
        "<nav>Menu</nav><h1>Locks</h1><p>Scan <b>the</b> code.<script>x()</script>"
    )
    with zipfile.ZipFile(folder / "d.docx", "w") as word:
        body = "<w:body><w:p><w:r><w:t>退货须在七天内。</w:t></w:r></w:p></w:body>"
        word.writestr("word/document.xml", f'<w:document xmlns:w="{WORD}">{body}</w:document>')
    page.set_content('<p style="width:8em">Helmets are lent free of charge at every depot.')
    page.pdf(path=folder / "e.pdf")
    for ignored in (".git/notes.md", "~$d.docx", "logo.png"):
        (folder / ignored).write_text("Ignored.")
    assert dict(read_corpus(folder)[["document", "text"]].iter_rows()) == {
        "a.md": "# Fares\n\nA ride costs 2 dollars.",
        "b.TXT": "门店每天上午九点开门，周一闭店盘点。",
        "c.html": "# Locks\n\nScan the code.",
        "d.docx": "退货须在七天内。",
        "e.pdf": "Helmets are lent free of charge at every depot.",
    }


def test_chunks_end_with_sentences_and_keep_their_ids(folder):
    long = " ".join(f"The state's \"rule {n}\" isn't the city's rule." for n in range(90))
    (folder / "a.md").write_text(f"# One\n\nFirst.\n\n# Two\n\n{long}")
    before = read_corpus(folder)
    assert before.height > 3
    assert before["text"].str.ends_with(".").all()
    (folder / "a.md").write_text(f"# One\n\nFirst, and now much longer.\n\n# Two\n\n{long}", newline="\r\n")
    assert (read_corpus(folder)["id"] == before["id"]).to_list() == [False] + [True] * (before.height - 1)


def test_an_empty_folder_and_a_damaged_file_are_named(folder):
    with pytest.raises(InputError, match="no document"):
        read_corpus(folder)
    (folder / "broken.pdf").write_text("not a PDF")
    with pytest.raises(InputError, match=r"broken\.pdf"):
        read_corpus(folder)


def test_the_shortlist_holds_what_bm25_ranks_first(public_data):
    for name in ("xquad_en", "xquad_zh"):
        corpus = read_corpus(public_data / "corpus" / f"{name}.jsonl")
        queries = corpus["questions"].str.json_path_match("$[0].question").to_list()
        index, leads = Index(corpus["text"]), shortlist(queries, corpus["text"], 5)
        held = [index.search(query, 1)[0].passage in lead for query, lead in zip(queries, leads, strict=True)]
        assert sum(held) >= 0.95 * len(held)
