"""What a Blender worker is asked and what it answers, each as one line of JSON."""

from pydantic import ConfigDict

from ..schemas.record import Record
from .qualities import Quality
from .scene.description import Scene
from .scene.masks import Box
from .scene.recipe import Recipe
from .scene.sampling import Frame
from .scene.shapes import Shape

#: In the order in which `auto` prefers them.
GPUS = ("optix", "cuda", "hip", "metal", "oneapi")
DEVICES = ("auto", "cpu", *GPUS)


class Shot(Record):
    """Sample the scene with this (seed, class, index), and render it."""

    recipe: Recipe
    kinds: tuple[tuple[str, Shape], ...]
    frame: Frame
    key: tuple[int, int, int]


class Retake(Record):
    """Render a given scene, by default at its own quality."""

    scene: Scene
    quality: Quality | None = None


class Request(Record):
    task: Shot | Retake


class Blender(Record):
    """A worker's bpy version, the device it uses, and the names of all devices of each kind."""

    version: str
    device: str
    devices: dict[str, tuple[str, ...]]


class Sighting(Record):
    """Where a brick is in the image. `point` runs from 0 to 1 and lies on the brick."""

    bbox: Box
    visible_pixels: int
    point: tuple[float, float]


class Picture(Record):
    """A rendered scene. `image` and `mask` are PNG files. A hidden brick has no sighting."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    scene: Scene
    image: bytes
    mask: bytes
    sightings: tuple[Sighting, ...]
    version: str
    device: str


class Failure(Record):
    """A `DatasetFactoryError` in the worker."""

    message: str


class Reply(Record):
    model_config = Picture.model_config

    answer: Picture | Blender | Failure
