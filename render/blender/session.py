"""From a task to a finished image, on the chosen device."""

from typing import Any

import bpy
import numpy as np

from ...schemas.errors import DatasetFactoryError, listing
from ..messages import GPUS, BlenderInfo, Region, Rendered, SampleTask, SceneTask
from ..qualities import QUALITIES
from ..scene.masks import box_of, encoded_passes, instance_mask, point_on
from ..scene.png import to_png, to_srgb
from ..scene.sampling import sample_scene
from .cycles import Cycles
from .stage import Stage


class Session:
    """The Blender of one worker process. `slot` numbers the workers, and picks their GPU."""

    def __init__(self, device: str, threads: int, slot: int) -> None:
        stage = Stage()
        self._cycles = Cycles(stage, threads)
        self.info = _use_device(stage.blender, device, slot)

    def render(self, task: SampleTask | SceneTask) -> Rendered:
        """The image, with what is known exactly from the scene's geometry."""
        if isinstance(task, SampleTask):
            scene, mask = sample_scene(task.recipe, task.subjects, task.frame, task.key)
            quality, wanted = QUALITIES[scene.quality], task.passes
        else:
            scene, mask = task.scene, instance_mask(task.scene)
            quality, wanted = task.quality or QUALITIES[scene.quality], ()
        passes = encoded_passes(scene) if wanted else {}
        return Rendered(
            scene=scene,
            image=to_png(to_srgb(self._cycles.render(scene, mask, quality))),
            mask=to_png(mask),
            passes={name: to_png(passes[name]) for name in wanted},
            regions=tuple(_region(mask == n) for n in range(1, len(scene.bricks) + 1)),
            version=self.info.version,
            device=self.info.device,
        )


def _region(pixels: np.ndarray) -> Region:
    if not pixels.any():
        return Region()
    return Region(bbox=box_of(pixels), visible_pixels=int(pixels.sum()), point=point_on(pixels))


def _use_device(scene: Any, wanted: str, slot: int) -> BlenderInfo:
    preferences = bpy.context.preferences.addons["cycles"].preferences
    gpus = {} if wanted == "cpu" else _find_gpus(preferences)
    device = next(iter(gpus), "cpu") if wanted == "auto" else wanted
    if device != "cpu":
        if device not in gpus:
            raise DatasetFactoryError(
                f"Blender finds no {device} device here. Check the driver, or give `device` one "
                f"of: {listing(['cpu', *gpus])}."
            )
        preferences.compute_device_type = device.upper()
        own, _ = gpus[device][slot % len(gpus[device])]
        for entry in preferences.devices:
            entry.use = entry.id == own
        scene.cycles.device = "GPU"
    names = {kind: tuple(name for _, name in found) for kind, found in gpus.items()}
    version = ".".join(map(str, bpy.app.version))
    return BlenderInfo(version=version, device=device, devices={"cpu": ("CPU",), **names})


def _find_gpus(preferences: Any) -> dict[str, list[tuple[str, str]]]:
    """The id and name of each GPU, by kind."""
    built = {kind for kind, *_ in preferences.get_device_types(bpy.context)}
    found = {
        kind: [
            (entry.id, entry.name)
            for entry in preferences.get_devices_for_type(kind.upper())
            if entry.type == kind.upper()
        ]
        for kind in GPUS
        if kind.upper() in built
    }
    return {kind: devices for kind, devices in found.items() if devices}
