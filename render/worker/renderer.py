"""Blender in a child interpreter. bpy breaks process pools and can crash, so it stays there."""

import io
from typing import Self, cast

from PIL import Image

from ...schemas.errors import DatasetFactoryError, check_choice
from ..messages import DEVICES, Blender, Failure, Picture, Retake, Shot
from ..scene.description import QualityName, Scene
from .process import WorkerProcess

#: A task that kills this many workers in a row is given up.
ATTEMPTS = 3
#: Blender grows by a few kilobytes an image, so a worker is replaced after this many.
LIFETIME = 5000


class Renderer:
    """One worker, which is replaced if it dies. `threads=0` uses every core."""

    def __init__(self, device: str = "auto", threads: int = 0, slot: int = 0) -> None:
        self._arguments = check_device(device), str(threads), str(slot)
        self._closed = False
        self._child = WorkerProcess(self._arguments)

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
                self._child = WorkerProcess(self._arguments)
            answer = self._child.ask(task)
            if isinstance(answer, Picture | Blender):
                return answer
            last_words = self._child.stop()
            if isinstance(answer, Failure):
                raise DatasetFactoryError(answer.message)
        raise DatasetFactoryError(
            f"Blender keeps crashing: {last_words}. If memory is short, use fewer `workers`. "
            "The same command resumes where this one stopped."
        )


def check_device(device: str) -> str:
    check_choice(device, DEVICES, "device")
    return device
