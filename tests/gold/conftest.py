import pytest

from ragcaliper.gold import desk
from ragcaliper.judges.panel import Panel
from tests.scripted import LetterEmbedder, ScriptedJudge


@pytest.fixture
def judged(monkeypatch):
    """References go to the scripted judge. The list collects those that it had to judge afresh."""
    calls = []
    monkeypatch.setattr(
        desk, "open_panel", lambda _s, cache, _b: Panel(ScriptedJudge(cache, calls), LetterEmbedder(cache))
    )
    return calls


@pytest.fixture
def corpus():
    texts = {
        "refunds": "Refunds are paid within 14 days of the return. The courier collects parcels from 9 to 5.",
        "people": "The Leeds depot is managed by Alice Moreno. It has room for 300 pallets.",
        "退货": "签收后七天内可以无理由退货。会员退货的运费由平台承担，上限为12元。",
        "门店": "杭州门店的店长是王建国。门店共有两层，周一闭店盘点。",
    }
    return [{"id": name, "text": text} for name, text in texts.items()]


@pytest.fixture
def pairs():
    return [
        {"id": "refund", "question": "How soon are refunds paid?", "answer": "14 days", "topic": "money"},
        {"id": "manager", "question": "Who manages the Leeds depot?", "answer": "Alice Moreno"},
        {"id": "运费", "question": "会员退货运费最多补多少？", "answer": "12元"},
        {"id": "店长", "question": "杭州门店的店长是谁？", "answer": "王建国"},
    ]
