"""Start one Blender process, and exchange messages with it."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

from ...parallel.machine import thread_limits
from ...schemas.errors import DatasetFactoryError
from ..messages import BlenderInfo, Failure, Rendered, Reply, Request, SampleTask, SceneTask
from ..scene.files import content_of

#: A process group of its own keeps Ctrl-C from a worker, which its parent ends. A new session
#: would too, but on Linux it would also escape the command's `nice`.
_NEW_GROUP = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
_SERVE = "import dataset_factory.render.worker.child as child; child.main()"


def package_loader() -> str:
    """Code that lets any Python import this package's `render` and `schemas`.

    It leaves out the libraries that lie beside them, which may be built for another Python.
    """
    return (
        "import sys, types\n"
        "sys.modules['dataset_factory'] = package = types.ModuleType('dataset_factory')\n"
        f"package.__path__ = [{str(Path(__file__).parents[2])!a}]\n"
    )


class WorkerProcess:
    """A running worker. It gets its own temp folder, which Blender may treat as wholly its own."""

    def __init__(self, python: Sequence[str], arguments: Sequence[str]) -> None:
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
            [*python, "-c", package_loader() + _SERVE, *arguments, scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | thread_limits(1) | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), scratch),
            process_group=0,
            creationflags=_NEW_GROUP,
        )
        self._input = cast(IO[bytes], self._process.stdin)
        self._output = cast(IO[bytes], self._process.stdout)
        self._greeting: Rendered | BlenderInfo | Failure | None = None
        self._sent: set[str] = set()
        self.stopped, self.asked = False, 0

    def ask(self, task: SampleTask | SceneTask | None) -> Rendered | BlenderInfo | Failure | None:
        """The answer, or the greeting if there is no task. None if the process is dead."""
        try:
            self._greeting = self._greeting or self._read()
            if task is None or not isinstance(self._greeting, BlenderInfo):
                return self._greeting
            self.asked += 1
            files = {name: content_of(name) for name in set(task.files()) - self._sent}
            self._sent.update(files)
            self._input.write(Request(task=task, files=files).model_dump_json().encode() + b"\n")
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

    def _read(self) -> Rendered | BlenderInfo | Failure | None:
        for line in self._output:
            if line.startswith(b'{"answer":') and line.endswith(b"\n"):
                return Reply.model_validate_json(line).answer
        return None
