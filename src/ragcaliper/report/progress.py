"""What a run says while it works."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from ragcaliper.language import tr
from ragcaliper.report.terminal import console, note
from ragcaliper.results.info import RunInfo

_LINE_EVERY = 15.0


class Progress:
    """Says nothing."""

    @contextmanager
    def of(self, info: RunInfo) -> Iterator[None]:
        """Lasts as long as the run."""
        yield

    def stage(self, label: str, total: int) -> Callable[[int], None]:
        """Start a stage. The function that it returns is told how many more samples are done."""
        return lambda _count: None


class TerminalProgress(Progress):
    """A bar on a terminal and an occasional line in a log, both on standard error."""

    def __init__(self) -> None:
        self._bars = ExitStack()

    @contextmanager
    def of(self, info: RunInfo) -> Iterator[None]:
        renamed = [f"{field} ← {column}" for field, column in info.mapping.items() if field != column]
        if renamed:
            note(tr("Columns: ", "列对应关系：") + ", ".join(renamed))
        try:
            with self._bars:
                yield
        except BaseException:
            option = f"--resume {info.id}"
            resume = tr(f"Add {option} to go on.", f"加上 {option} 即可继续。")
            rerun = tr("Run it again to go on.", "再次运行即可继续。")
            how = resume if info.target and info.status == "unfinished" else rerun
            note(tr("Finished work is kept. ", "已完成的部分已保存，") + how)
            raise
        finally:
            for warning in info.warnings:
                note(tr("Warning: ", "警告：") + warning, "yellow")

    def stage(self, label: str, total: int) -> Callable[[int], None]:
        self._bars.close()
        if sys.stderr.isatty() or "ipykernel" in sys.modules:
            return self._bar(label, total)
        done, due = 0, time.monotonic() + _LINE_EVERY

        def advance(count: int) -> None:
            nonlocal done, due
            done += count
            if time.monotonic() >= due:
                note(f"{label} {done:,}/{total:,}")
                due = time.monotonic() + _LINE_EVERY

        return advance

    def _bar(self, label: str, total: int) -> Callable[[int], None]:
        from rich import progress

        columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
        bar = progress.Progress(
            label, *columns, console=console(stderr=True), transient=True, redirect_stdout=False
        )
        task = self._bars.enter_context(bar).add_task(label, total=total)
        return lambda count: bar.advance(task, count)


def progress_if(wanted: bool) -> Progress:
    return TerminalProgress() if wanted else Progress()
