"""From a task to a finished picture, on the chosen device."""

from typing import Any

import bpy

from ...schemas.errors import DatasetFactoryError, listing
from ..messages import GPUS, Blender, Picture, Retake, Shot, Sighting
from ..qualities import QUALITIES
from ..scene.masks import box_of, instance_mask, point_on
from ..scene.sampling import sample_scene
from .cycles import Cycles
from .png import to_png, to_srgb
from .stage import Stage


class Studio:
    """Workers are numbered by `slot`, and take turns over the GPUs."""

    def __init__(self, device: str, threads: int, slot: int) -> None:
        stage = Stage()
        self._cycles = Cycles(stage, threads)
        self.blender = _use_device(stage.blender, device, slot)

    def shoot(self, task: Shot | Retake) -> Picture:
        if isinstance(task, Shot):
            scene, mask = sample_scene(task.recipe, task.kinds, task.frame, task.key)
            quality = QUALITIES[scene.quality]
        else:
            scene, mask = task.scene, instance_mask(task.scene)
            quality = task.quality or QUALITIES[scene.quality]
        bricks = (mask == number for number in range(1, len(scene.bricks) + 1))
        return Picture(
            scene=scene,
            image=to_png(to_srgb(self._cycles.render(scene, mask, quality))),
            mask=to_png(mask),
            sightings=tuple(
                Sighting(bbox=box_of(p), visible_pixels=int(p.sum()), point=point_on(p))
                for p in bricks
                if p.any()
            ),
            version=self.blender.version,
            device=self.blender.device,
        )


def _use_device(scene: Any, wanted: str, slot: int) -> Blender:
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
    return Blender(version=version, device=device, devices={"cpu": ("CPU",), **names})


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
