"""Which arm a user, conversation or team is in. It needs no state, so any process gives the same answer."""

import hashlib
from collections.abc import Sequence

from ragcaliper.errors import InputError
from ragcaliper.language import tr

CONTROL, TREATMENT = "control", "treatment"


def assign(
    experiment: str, unit: str | int, share: float = 0.5, variants: Sequence[str] = (TREATMENT,)
) -> str:
    """`control` or, for `share` of all units, one of `variants`, which divide that share evenly.

    The experiment's name salts the hash, so two experiments are independent. One part of the hash decides
    who is out of the control, and another which variant they get, so a larger share moves only controls.
    """
    if not 0 <= share <= 1:
        raise InputError(tr("A share is from 0 to 1, such as 0.1.", "比例应在 0 到 1 之间，如 0.1。"))
    if unit is None or unit == "" or isinstance(variants, str) or not variants:
        raise InputError(tr("Give an id, and a list of variants.", "请提供 ID 和实验组名称的列表。"))
    digest = hashlib.sha256(f"{experiment}:{unit}".encode(errors="replace")).digest()
    if int.from_bytes(digest[:4]) >= share * 2**32:
        return CONTROL
    return variants[int.from_bytes(digest[4:8]) % len(variants)]
