"""What a Blender worker is asked and what it answers, each as one line of JSON."""

from collections.abc import Iterator

from pydantic import ConfigDict

from ..schemas.record import Record
from .qualities import Quality
from .scene.description import Scene
from .scene.masks import Box, Pass
from .scene.recipe import Recipe
from .scene.sampling import Frame, Subject

#: In the order in which `auto` prefers them.
GPUS = ("optix", "cuda", "hip", "metal", "oneapi")
DEVICES = ("auto", "cpu", *GPUS)


class _WithFiles(Record):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


class SampleTask(Record):
    """Sample the scene with this (seed, class, index), and render it."""

    recipe: Recipe
    subjects: tuple[Subject, ...]
    frame: Frame
    key: tuple[int, int, int]
    passes: tuple[Pass, ...] = ()

    def files(self) -> Iterator[str]:
        return self.recipe.files()


class SceneTask(Record):
    """Render a given scene, by default at its own quality."""

    scene: Scene
    quality: Quality | None = None

    def files(self) -> Iterator[str]:
        return self.scene.files()


class Request(_WithFiles):
    """`files` are the meshes and pictures that the task needs and this worker lacks."""

    task: SampleTask | SceneTask
    files: dict[str, bytes] = {}


class BlenderInfo(Record):
    """A worker's bpy version, the device it uses, and the names of all devices of each kind."""

    version: str
    device: str
    devices: dict[str, tuple[str, ...]]


class Region(Record):
    """Where a brick is in the image. `point` runs from 0 to 1 and lies on the brick.

    All are 0 for a brick that is hidden.
    """

    bbox: Box = (0, 0, 0, 0)
    visible_pixels: int = 0
    point: tuple[float, float] = (0, 0)


class Rendered(_WithFiles):
    """A rendered scene, with a region for each brick. `image`, `mask` and `passes` are PNG."""

    scene: Scene
    image: bytes
    mask: bytes
    passes: dict[Pass, bytes] = {}
    regions: tuple[Region, ...]
    version: str
    device: str


class Failure(Record):
    """A `DatasetFactoryError` in the worker."""

    message: str


class Reply(_WithFiles):
    answer: Rendered | BlenderInfo | Failure
