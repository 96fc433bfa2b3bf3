"""Libraries that come with an extra."""

from importlib import import_module
from typing import Any

from ragcaliper.errors import InputError
from ragcaliper.language import tr


def require(module: str, extra: str) -> Any:
    """Import a module, or say in one line how to install it."""
    try:
        return import_module(module)
    except ImportError:
        install = f'pip install ".[{extra}]"'
        raise InputError(
            tr(
                f"This needs {module}. In ragcaliper's folder, run: {install}",
                f"此功能需要 {module}。请在 ragcaliper 的目录中运行：{install}",
            )
        ) from None
