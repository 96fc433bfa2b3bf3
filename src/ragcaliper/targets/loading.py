"""Finding the object that `MODULE:NAME` or `file.py:NAME` names."""

import importlib
import importlib.util
import operator
import sys
import traceback
from pathlib import Path
from types import ModuleType

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.targets.secrets import explain, named


def load(spec: str) -> object:
    place, _, name = spec.strip().replace("：", ":").rpartition(":")
    if not place or not all(part.isidentifier() for part in name.split(".")):
        shown = explain(spec)
        raise InputError(
            tr(
                f"The target {shown!r} is not MODULE:FUNCTION, file.py:function or a URL starting with http.",
                f"目标 {shown!r} 的写法不对，应为“模块:函数”、“文件.py:函数”或以 http 开头的 URL。",
            )
        )
    try:
        module = _import_file(Path(place).expanduser()) if place.endswith(".py") else _import_module(place)
    except (Exception, SystemExit) as error:
        cause = explain(named(error)) + _where(error)
        raise InputError(
            tr(
                f"Cannot import {place} from {Path.cwd()}. {cause}",
                f"无法从 {Path.cwd()} 导入 {place}。{cause}",
            )
        ) from error
    try:
        return operator.attrgetter(name)(module)
    except AttributeError as error:
        names = ", ".join(known for known in vars(module) if not known.startswith("_"))
        raise InputError(
            tr(f"{place} has no {name!r}. It has: {names}", f"{place} 中没有 {name!r}。现有的名称：{names}")
        ) from error


def _import_module(name: str) -> ModuleType:
    _search_first(Path.cwd())
    return importlib.import_module(name)


def _import_file(path: Path) -> ModuleType:
    """Import it as `python file.py` would find its neighbours, without displacing a module of its name."""
    path = path.resolve(strict=True)
    _search_first(Path.cwd())
    _search_first(path.parent)
    name = path.stem
    if getattr(sys.modules.get(name), "__file__", None) == str(path):
        return sys.modules[name]
    if name in sys.modules:
        name = f"ragcaliper_target_{name}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ImportError(path)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _search_first(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    importlib.invalidate_caches()


def _where(error: BaseException) -> str:
    """The line of the user's module at which the import stopped."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
    return f" ({Path(frames[0].filename).name}:{frames[0].lineno})" if frames else ""
