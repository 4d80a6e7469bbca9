"""Progress bars and notes. They go through the logger `dataset_factory`, by default to stderr."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

#: Seconds between progress lines where stderr is a log file.
LOG_EVERY = 20


class _Stderr(logging.Handler):
    """Writes to whatever `sys.stderr` is now, since progress bars and notebooks replace it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


handler = _Stderr()
log = logging.getLogger("dataset_factory")
log.addHandler(handler)
if log.level == logging.NOTSET:
    log.setLevel(logging.INFO)


def set_verbosity(level: int | str) -> None:
    """Choose how much the library says.

    Args:
        level: A level of `logging`. "INFO", the default, shows progress and notes, "WARNING"
            only notes, and "ERROR" neither.

    Example:
        >>> dataset_factory.set_verbosity("WARNING")
    """
    log.setLevel(level.upper() if isinstance(level, str) else level)


def note(message: str) -> None:
    log.warning(message)


def shows_bars() -> bool:
    return sys.stderr.isatty() and log.isEnabledFor(logging.INFO)


@contextmanager
def bar(description: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Show progress with the time left. Yields a function that takes the steps just made."""
    if not shows_bars():
        yield _LogLines(description, total, done)
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        redirect_stdout=False,
        refresh_per_second=2,
    ) as display:
        task = display.add_task(description, total=total, completed=done)
        yield lambda steps: display.advance(task, steps)


class _LogLines:
    """Progress as an occasional line, for cluster logs."""

    def __init__(self, description: str, total: int, done: int) -> None:
        self._description, self._total = description, total
        self._done = self._done_before = done
        self._began = self._shown = time.monotonic()

    def __call__(self, steps: int) -> None:
        self._done += steps
        now = time.monotonic()
        if steps and now - self._shown >= LOG_EVERY:
            pace = (now - self._began) / (self._done - self._done_before)
            left = timedelta(seconds=round(pace * max(self._total - self._done, 0)))
            log.info(f"{self._description}: {self._done:,}/{self._total:,}, {left} left")
            self._shown = now


@contextmanager
def percent_bar(description: str, total: float = 1) -> Iterator[Callable[[float], None]]:
    """A bar for work that reports fractions, which add up to `total`. Yields their receiver."""
    done = 0.0
    with bar(description, 100) as advance:

        def progress(share: float) -> None:
            nonlocal done
            before, done = done, done + 100 * share / total
            advance(round(done) - round(before))

        yield progress
