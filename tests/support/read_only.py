"""A folder that can't be written. Permissions would not stop root."""

import errno
import os
import sys
from contextlib import contextmanager
from functools import cache

_ROOTS = []


def _refuse(event, args):
    if _ROOTS and event in ("open", "os.mkdir") and isinstance(args[0], str | os.PathLike):
        path = os.path.abspath(args[0])  # noqa: PTH100
        if event == "open":
            writes = args[2] & (os.O_WRONLY | os.O_RDWR)
        else:
            writes = not os.access(path, os.F_OK)
        if writes and path.startswith(_ROOTS[-1]):
            raise OSError(errno.EROFS, "Read-only file system", path)


@cache
def _listen():
    sys.addaudithook(_refuse)


@contextmanager
def read_only(root):
    _listen()
    _ROOTS.append(str(root))
    try:
        yield
    finally:
        _ROOTS.pop()
