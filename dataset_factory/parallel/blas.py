"""Keeping NumPy's and SciPy's threads out of the way of other threads."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For work that alternates between NumPy, SciPy and PyTorch. Each has threads of its own,
    which spin after a call and take the cores from the next library. It also decorates."""
    with _libraries().limit(limits=1, user_api="blas"):
        yield


@cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  The controller knows only the libraries that are loaded.

    return ThreadpoolController()
