"""A progress bar for the evaluators, which report their work in fractions."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ...parallel.progress import bar


@contextmanager
def percent_bar(description: str, total: float = 1) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes each fraction done. They sum to `total`."""
    done = 0.0
    with bar(description, 100) as advance:

        def progress(share: float) -> None:
            nonlocal done
            before, done = done, done + 100 * share / total
            advance(round(done) - round(before))

        yield progress
