"""Blender in a child interpreter. bpy breaks process pools and can crash, so it stays there."""

import io
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from typing import IO, Self, cast

from PIL import Image

from ...schemas.errors import DatasetFactoryError, check_choice
from ..messages import DEVICES, Blender, Failure, Picture, Reply, Request, Retake, Shot
from ..scene.description import QualityName, Scene

#: A task that kills this many workers in a row is given up.
ATTEMPTS = 3
#: Blender grows by a few kilobytes an image, so a worker is replaced after this many.
LIFETIME = 5000
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Renderer:
    """One worker, which is replaced if it dies. `threads=0` uses every core."""

    def __init__(self, device: str = "auto", threads: int = 0, slot: int = 0) -> None:
        self._arguments = check_device(device), str(threads), str(slot)
        self._closed = False
        self._child = _Child(self._arguments)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def blender(self) -> Blender:
        """Waits until the worker has started."""
        return cast(Blender, self._ask(None))

    def __call__(self, task: Shot | Retake) -> Picture:
        return cast(Picture, self._ask(task))

    def render(self, scene: Scene | str, quality: QualityName | None = None) -> Image.Image:
        """Render a scene, or a cell of the `scene` column, by default at its own quality."""
        scene = Scene.from_json(scene) if isinstance(scene, str) else scene
        picture = self(Retake(scene=scene.replace(quality=quality or scene.quality)))
        return Image.open(io.BytesIO(picture.image))

    def close(self) -> None:
        """Stop at once. Another thread's call ends with an error."""
        self._closed = True
        self._child.stop()

    def _ask(self, task: Shot | Retake | None) -> Picture | Blender:
        last_words = "it was closed"
        for _ in range(ATTEMPTS):
            if self._closed:
                break
            if self._child.stopped or self._child.asked >= LIFETIME:
                self._child.stop()
                self._child = _Child(self._arguments)
            answer = self._child.ask(task)
            if isinstance(answer, Picture | Blender):
                return answer
            last_words = self._child.stop()
            if isinstance(answer, Failure):
                raise DatasetFactoryError(answer.message)
        raise DatasetFactoryError(
            f"Blender keeps crashing: {last_words}. If memory is short, use fewer --workers. "
            "The same command resumes where this one stopped."
        )


def check_device(device: str) -> str:
    check_choice(device, DEVICES, "device")
    return device


class _Child:
    """The process. It has its own session, so that Ctrl-C reaches the parent alone."""

    def __init__(self, arguments: tuple[str, ...]) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.child", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | _ONE_THREAD,
            start_new_session=True,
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
        return ", ".join([status, *lines[-1:]])

    def _read(self) -> Picture | Blender | Failure | None:
        for line in self._output:
            if line.startswith(b'{"answer":') and line.endswith(b"\n"):
                return Reply.model_validate_json(line).answer
        return None
