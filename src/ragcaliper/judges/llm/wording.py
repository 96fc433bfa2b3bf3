"""The judge's prompts: the built-in files, or the user's, with the user's rules and examples."""

from pathlib import Path

from ragcaliper.errors import InputError
from ragcaliper.files import read_text
from ragcaliper.judges.cache import fingerprint
from ragcaliper.language import Language, tr
from ragcaliper.settings.llm import LlmSettings

FOLDER = Path(__file__).parent / "prompts"
_WITH_RULES = ("ground", "match")


class Prompts:
    def __init__(self, settings: LlmSettings) -> None:
        files = {path.name: path for path in FOLDER.glob("*.md")}
        if settings.prompts:
            files |= _overrides(settings.prompts, sorted(files))
        self._texts = {name: _read(path) for name, path in files.items()}
        examples = (example.model_dump_json(exclude_defaults=True) for example in settings.examples)
        self._rules = "\n".join([settings.rules.strip(), *examples]).strip()
        self.version = fingerprint(self._texts, self._rules)[:8]

    def text(self, name: str, language: Language) -> str:
        prompt = self._texts[f"{name}.{language}.md"]
        if self._rules and name in _WITH_RULES:
            return f"{prompt}\n\n{self._texts[f'rules.{language}.md']}\n{self._rules}"
        return prompt


def _overrides(folder: Path, known: list[str]) -> dict[str, Path]:
    files = {path.name: path for path in folder.glob("*.md")}
    if not files or files.keys() - known:
        names = ", ".join(known)
        raise InputError(
            tr(
                f"The folder {folder} must hold some of these prompts, and no other .md file: {names}.",
                f"文件夹 {folder} 中须至少有下列提示词之一，且不能有其他 .md 文件：{names}。",
            )
        )
    return files


def _read(path: Path) -> str:
    """Line ends must not change the ruler."""
    return read_text(path).replace("\r\n", "\n").strip()
