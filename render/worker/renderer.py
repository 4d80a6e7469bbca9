"""Render scenes in a child process, because bpy breaks process pools and can crash."""

import io
from pathlib import Path
from typing import Self, cast

from PIL import Image

from ...schemas.errors import DatasetFactoryError, check_choice
from ...schemas.manifest import Manifest
from ..messages import DEVICES, BlenderInfo, Failure, Rendered, SampleTask, SceneTask
from ..scene.description import QualityName, Scene
from ..scene.files import is_stored, restore
from .environment import blender_python
from .process import WorkerProcess

#: A task that kills this many workers in a row is given up.
ATTEMPTS = 3
#: Blender grows by a few kilobytes an image, so a worker is replaced after this many.
LIFETIME = 5000


class Renderer:
    """Renders scenes in one Blender process, which is replaced if it dies.

    Args:
        device: "auto", "cpu", "optix", "cuda", "hip", "metal" or "oneapi".
        threads: How many cores it uses, or 0 for all.
        slot: Which of several GPUs it takes.
        dataset: The folder that the scenes come from, if they have the user's meshes or floors.
        python: The interpreter for Blender. By default this one, or one that is set up for it.

    Example:
        >>> with Renderer(dataset="out") as renderer:
        ...     image = renderer.render(row["scene"], quality="high")
    """

    def __init__(
        self,
        device: str = "auto",
        threads: int = 0,
        slot: int = 0,
        *,
        dataset: str | Path | None = None,
        python: str | Path | None = None,
    ) -> None:
        self._arguments = check_device(device), str(threads), str(slot)
        if dataset is not None:
            restore_from(Path(dataset).expanduser())
        self._python, self._closed = blender_python(python), False
        self._child = WorkerProcess(self._python, self._arguments)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def blender(self) -> BlenderInfo:
        """The worker's Blender version and devices. This waits until it has started."""
        return cast(BlenderInfo, self._ask(None))

    def __call__(self, task: SampleTask | SceneTask) -> Rendered:
        return cast(Rendered, self._ask(task))

    def render(self, scene: Scene | str, quality: QualityName | None = None) -> Image.Image:
        """Render one image.

        Args:
            scene: A scene, or a cell of the `scene` column.
            quality: "draft", "standard", "high" or "clevr". By default the scene's own.

        Example:
            >>> renderer.render(row["scene"]).save("again.png")
        """
        scene = Scene.from_json(scene) if isinstance(scene, str) else scene
        rendered = self(SceneTask(scene=scene.replace(quality=quality or scene.quality)))
        return Image.open(io.BytesIO(rendered.image))

    def close(self) -> None:
        """Stop at once. Another thread's call ends with an error."""
        self._closed = True
        self._child.stop()

    def _ask(self, task: SampleTask | SceneTask | None) -> Rendered | BlenderInfo:
        last_words = "it was closed"
        for _ in range(ATTEMPTS):
            if self._closed:
                break
            if self._child.stopped or self._child.asked >= LIFETIME:
                self._child.stop()
                self._child = WorkerProcess(self._python, self._arguments)
            answer = self._child.ask(task)
            if isinstance(answer, Rendered | BlenderInfo):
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


def restore_from(root: Path) -> Manifest:
    """Let scenes use the meshes and floors that a dataset folder stores. Returns its manifest."""
    try:
        manifest = Manifest.from_json((root / "manifest.json").read_bytes())
        stored = {name: file for name, file in manifest.source_files.items() if is_stored(name)}
        restore({name: (root / file.path).read_bytes() for name, file in stored.items()})
    except OSError as error:
        raise DatasetFactoryError(f"{root} is not a whole dataset folder: {error}.") from error
    return manifest
