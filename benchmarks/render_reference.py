"""Converged renders of the objects, for benchmarks/render.py, which runs this for those it lacks.

python benchmarks/render_reference.py SAMPLES SCENE.json...

Beside each scene goes an .npy file with two independent halves of SAMPLES samples a pixel, and 16
times as many on glints. No denoiser, no scaling and no adaptive stopping touches them.
"""

import os
import sys
from pathlib import Path

import numpy as np

from dataset_factory.render.blender.cycles import Cycles
from dataset_factory.render.blender.layers import CALL_SAMPLES, COLOUR
from dataset_factory.render.blender.stage import Stage
from dataset_factory.render.qualities import QUALITIES
from dataset_factory.render.scene.description import Scene
from dataset_factory.render.scene.glints import glints
from dataset_factory.render.scene.masks import instance_mask
from dataset_factory.render.scene.regions import cover


def half(cycles: Cycles, scene: Scene, samples: int, first_layer: int) -> np.ndarray:
    """The layers' numbers are far from those of any quality, and so is their noise."""
    mask, size = instance_mask(scene), (scene.width, scene.height)
    trace = cycles.tracer(scene, QUALITIES["high"])
    image = np.zeros((*mask.shape, 3), np.float32)
    layers = (mask > 0, samples), (glints(scene, mask) & (mask > 0), 16 * samples)
    for layer, (pixels, count) in enumerate(layers, first_layer):
        for window in cover(pixels, 3 * CALL_SAMPLES / count):
            image[window] = trace(count, layer, size, window)[COLOUR]
    return image


if __name__ == "__main__":
    cycles = Cycles(Stage(), threads=int(os.environ.get("OMP_NUM_THREADS", 0)))
    for path in map(Path, sys.argv[2:]):
        scene = Scene.from_json(path.read_text())
        halves = [half(cycles, scene, int(sys.argv[1]), layer) for layer in (100, 200)]
        np.save(path.with_suffix(".npy"), halves)
        print(f"reference {path.stem}", file=sys.stderr, flush=True)
    os._exit(0)
