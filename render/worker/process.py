"""One Blender process, seen from its parent."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, cast

from ...parallel.machine import thread_limits
from ...schemas.errors import DatasetFactoryError
from ..messages import Blender, Failure, Picture, Reply, Request, Retake, Shot

#: Like a new session elsewhere, this keeps Ctrl-C from a worker on Windows. Its parent ends it.
_NEW_GROUP = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)


class WorkerProcess:
    """The process has a temp folder of its own, since Blender may take a whole one for its own."""

    def __init__(self, arguments: Sequence[str]) -> None:
        try:
            self._log = tempfile.TemporaryFile()  # noqa: SIM115
            self._scratch = tempfile.TemporaryDirectory("", "blender-", ignore_cleanup_errors=True)
        except OSError as error:
            raise DatasetFactoryError(
                f"Blender needs a temp folder, and none can be made: {error}. "
                "Free some space, or set TMPDIR to another folder."
            ) from error
        scratch = self._scratch.name
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.child", *arguments, scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | thread_limits(1) | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), scratch),
            start_new_session=True,
            creationflags=_NEW_GROUP,
        )
        self._input = cast(IO[bytes], self._process.stdin)
        self._output = cast(IO[bytes], self._process.stdout)
        self._greeting: Picture | Blender | Failure | None = None
        self.stopped, self.asked = False, 0

    def ask(self, task: Shot | Retake | None) -> Picture | Blender | Failure | None:
        """The answer, or the greeting if there is no task. None if the process is dead."""
        try:
            self._greeting = self._greeting or self._read()
            if task is None or not isinstance(self._greeting, Blender):
                return self._greeting
            self.asked += 1
            self._input.write(Request(task=task).model_dump_json().encode() + b"\n")
            self._input.flush()
            return self._read()
        except OSError:
            return None
        except BaseException:
            self.stop()  # or the next task would get this one's answer
            raise

    def stop(self) -> str:
        """End the process, and say how it ended."""
        self.stopped = True
        self._process.kill()
        status = f"exit status {self._process.wait()}"
        lines = []
        with suppress(OSError, ValueError):
            self._log.seek(0)
            lines = self._log.read().decode(errors="replace").strip().splitlines()
        for file in (self._input, self._output, self._log):
            with suppress(OSError):
                file.close()
        self._scratch.cleanup()
        return ", ".join([status, *lines[-1:]])

    def _read(self) -> Picture | Blender | Failure | None:
        for line in self._output:
            if line.startswith(b'{"answer":') and line.endswith(b"\n"):
                return Reply.model_validate_json(line).answer
        return None
