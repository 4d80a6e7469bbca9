"""The worker, which `process` starts with the arguments DEVICE THREADS SLOT TEMP.

It answers each line of its input with one line, and ends when its input does. Of other libraries,
it may import only those in `environment.LIBRARIES`.
"""

import os
import re
import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import BinaryIO, NoReturn

from ...schemas.errors import DatasetFactoryError
from ..messages import BlenderInfo, Failure, Rendered, Reply, Request
from ..scene.files import restore

_APT = "libx11-6 libxrender1 libxfixes3 libxi6 libxkbcommon0 libsm6 libgl1"
_DNF = "libX11 libXrender libXfixes libXi libxkbcommon libSM mesa-libGL"


def serve(device: str, threads: int, slot: int, scratch: str, replies: BinaryIO) -> None:
    requests: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, scratch), daemon=True).start()
    with _seeing_one_core(slot, threads == 1):
        with _explaining_import_errors():
            from ..blender.session import Session

        session = Session(device, threads, slot)
    _send(session.info, replies)
    while True:
        request = Request.model_validate_json(requests.get())
        restore(request.files)
        _send(session.render(request.task), replies)


def _listen(requests: SimpleQueue[bytes], scratch: str) -> None:
    """Queue the requests. When the parent exits, the input ends, and so do we, even in a render."""
    for line in sys.stdin.buffer:
        requests.put(line)
    _leave(scratch)


def _leave(scratch: str) -> NoReturn:
    """Remove our temp folder, since the parent may be gone, and exit."""
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)  # bpy can crash while the interpreter shuts down


def _send(answer: Rendered | BlenderInfo | Failure, replies: BinaryIO) -> None:
    replies.write(Reply(answer=answer).model_dump_json().encode() + b"\n")
    replies.flush()


@contextmanager
def _explaining_import_errors() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        if library := re.search(r"(lib[\w.+-]+): cannot open shared object", str(error)):
            raise DatasetFactoryError(
                f"Blender needs the system library {library[1]}, which is missing. Install it:\n"
                f"  Debian, Ubuntu: sudo apt-get install {_APT}\n"
                f"  Fedora, RHEL:   sudo dnf install {_DNF}"
            ) from error
        raise DatasetFactoryError(
            f"bpy can't be loaded: {error}. Install it again in {sys.prefix}, or delete that "
            "folder if it is in dataset-factory's cache."
        ) from error


@contextmanager
def _seeing_one_core(slot: int, wanted: bool) -> Iterator[None]:
    """Let Blender's thread pool size itself while the process has one core.

    Told to use one thread out of several, the pool keeps a second one spinning at full load.
    """
    if sys.platform != "linux" or not wanted:
        yield
        return
    cores = sorted(os.sched_getaffinity(0))
    with suppress(OSError):
        os.sched_setaffinity(0, [cores[(os.getppid() + slot) % len(cores)]])
    yield
    for thread in Path("/proc/self/task").glob("*"):
        with suppress(OSError):
            os.sched_setaffinity(int(thread.name), cores)


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Blender prints its own progress there
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    device, threads, slot, scratch = sys.argv[1:]
    with suppress(BrokenPipeError):
        try:
            serve(device, int(threads), int(slot), scratch, replies)
        except DatasetFactoryError as error:
            _send(Failure(message=str(error)), replies)
    _leave(scratch)
