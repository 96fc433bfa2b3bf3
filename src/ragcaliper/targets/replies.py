"""From the fields that an application gave to its output, or to the reason that there is none."""

from collections.abc import Mapping
from typing import Any

from ragcaliper.errors import TargetError
from ragcaliper.samples.sample import OUTPUT_FIELDS, Sample


def read_output(fields: Mapping[str, Any]) -> Sample:
    given = {name: fields[name] for name in OUTPUT_FIELDS if name in fields}
    if not given:
        raise TargetError("The reply has no answer.")
    contexts = given.get("contexts")
    if contexts and isinstance(contexts[0], Mapping):
        given |= {"contexts": [c["text"] for c in contexts], "context_ids": [c["id"] for c in contexts]}
    return Sample(**given)
