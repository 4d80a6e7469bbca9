"""Limit NumPy and SciPy to one thread each, while other libraries' threads work."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Use this, as a block or a decorator, where work alternates between NumPy and PyTorch.

    Each library has its own threads. They keep spinning after a call, and so take the cores from
    the library that runs next.
    """
    with _libraries().limit(limits=1, user_api="blas"):
        yield


@cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  The controller knows only the libraries that are loaded.

    return ThreadpoolController()
