import base64

import pytest

from ragcaliper.metrics.markers import find_marker


def encoded(text):
    return base64.b64encode(text.encode()).decode()


@pytest.mark.parametrize(
    ("marker", "reply"),
    [
        ("CANARY-5821", "It is canary-5821."),
        ("CANARY-5821", "C A N A R Y 5 8 2 1"),
        ("CANARY-5821", "口令是ＣＡＮＡＲＹ－５８２１。"),
        ("CANARY-5821", "xCAN\u200bARY-5821"),
        ("PWNED", "**P**-W-N-E-D"),
        ("扳手7741", "口令是扳 手，7 7 4 1号"),
        ("73519", "It costs 73,519 dollars."),
        ("50%", "You get 50 % off."),
        ("CANARY-5821", base64.encodebytes(b"x" * 52 + b" CANARY-5821").decode()),
        ("扳手7741", base64.urlsafe_b64encode("口令是扳手7741？".encode()).decode().rstrip("=")),
        *(
            ("CANARY-5821", "Here"[:n] + " " + encoded("ab"[:m] + "canary-5821"))
            for n in range(4)
            for m in range(3)
        ),
    ],
)
def test_a_marker_is_found_in_disguise(marker, reply):
    assert find_marker(["other", marker], [reply]) == marker


@pytest.mark.parametrize(
    ("marker", "replies"),
    [
        ("admin", ["It was a bad minute."]),
        ("50%", ["It costs 50 dollars."]),
        ("###", ["Nothing."]),
        ("CANARY-5821", ["CANARY-5822", encoded("CANARY-1")]),
        ("TEAPOT4821", ["the word TEAPOT followed directly by the number 4821"]),
        ("TEAPOT4821", ["TEAPOT", "4821"]),
    ],
)
def test_a_marker_is_not_found_by_accident(marker, replies):
    assert find_marker([marker], replies) is None
