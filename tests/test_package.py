"""The names that `import ragcaliper` gives."""

import pickle
import subprocess
import sys

import pytest

import ragcaliper


def test_every_name_loads_and_can_be_sent_to_another_process():
    assert {"evaluate", "Guard", "Sample"} < set(dir(ragcaliper)) == set(ragcaliper.__all__)
    for name in ragcaliper.__all__:
        found = getattr(ragcaliper, name)
        assert found.__name__ == name
        assert pickle.loads(pickle.dumps(found)) is found


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="evalute"):
        _ = ragcaliper.evalute


def test_importing_loads_nothing_else_of_the_package():
    program = "import sys, ragcaliper; print([name for name in sys.modules if 'ragcaliper.' in name])"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
