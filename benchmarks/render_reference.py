"""Converged renders for benchmarks/render.py, which runs this script for the ones it lacks.

python benchmarks/render_reference.py SCENE.json...

Beside each scene goes an .npy file with two independent halves, whose difference shows the noise
that is left. No denoiser, no scaling and no adaptive stopping touches them.
"""

import os
import sys
from pathlib import Path

import numpy as np

from dataset_factory.render.blender.cycles import Cycles
from dataset_factory.render.blender.layers import COLOUR
from dataset_factory.render.blender.stage import Stage
from dataset_factory.render.qualities import QUALITIES
from dataset_factory.render.scene.description import Scene
from dataset_factory.render.scene.masks import instance_mask
from dataset_factory.render.scene.regions import cover, glints, grown

#: Samples a pixel in each half: on the whole frame, on the bricks, and on their glints.
FRAME, BRICKS, GLINTS = 128, 512, 8192


def half(cycles: Cycles, scene: Scene, first_layer: int) -> np.ndarray:
    """The layers' numbers are far from those of any quality, and so is their noise."""
    mask, size = instance_mask(scene), (scene.width, scene.height)
    trace = cycles.tracer(scene, QUALITIES["high"])
    image = trace(FRAME, first_layer, size)[COLOUR]
    layers = (grown(mask > 0, 2), BRICKS), (glints(scene, mask), GLINTS)
    for layer, (pixels, samples) in enumerate(layers, first_layer + 1):
        for window in cover(pixels, 10_000 / samples):
            image[window] = trace(samples, layer, size, window)[COLOUR]
    return image


if __name__ == "__main__":
    cycles = Cycles(Stage(), threads=0)
    for path in map(Path, sys.argv[1:]):
        scene = Scene.from_json(path.read_text())
        np.save(path.with_suffix(".npy"), [half(cycles, scene, layer) for layer in (100, 200)])
        print(f"reference {path.stem}", file=sys.stderr, flush=True)
    os._exit(0)
