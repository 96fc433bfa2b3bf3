"""The application under test: a Python object or an HTTP endpoint, asked one question at a time."""

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.settings.target import TargetSettings
from ragcaliper.targets.python import PythonApplication
from ragcaliper.targets.target import Target

__all__ = ["Target", "open_target"]


def open_target(spec: object | None, settings: TargetSettings) -> Target:
    """The target that `spec` names, or with None the one in `[target]`.

    A spec is `MODULE:FUNCTION`, `file.py:function`, a URL, or a function, LangChain runnable or LlamaIndex
    engine itself. One that cannot be used raises `InputError` here, before any question is asked.
    """
    spec = settings.app if spec is None else spec
    if spec is None:
        raise InputError(
            tr(
                "No application to call. Pass --target MODULE:FUNCTION or a URL, or set [target] app.",
                "没有可调用的应用。请用 --target 指定“模块:函数”或 URL，或在 [target] 中设置 app。",
            )
        )
    if isinstance(spec, str) and "://" in spec:
        from ragcaliper.targets.http.endpoint import HttpApplication

        return Target(HttpApplication(spec, settings), settings)
    return Target(PythonApplication(spec, settings), settings)
