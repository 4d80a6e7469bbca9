"""Cycles' own index, depth and normal passes. It runs in Blender's Python, with WORK and ASSETS."""

import json
import os
import sys
from pathlib import Path

import bpy
import numpy as np

from dataset_factory.render.blender import cycles
from dataset_factory.render.blender.stage import Stage
from dataset_factory.render.qualities import Uniform
from dataset_factory.render.scene.description import Scene
from dataset_factory.render.scene.files import is_stored, restore

work, assets = map(Path, sys.argv[1:])
restore({file.name: file.read_bytes() for file in assets.iterdir() if is_stored(file.name)})
stage = Stage()
renderer = cycles.Cycles(stage, threads=1)
cycles._PASSES = ("Object Index", "Depth", "Normal")
cycles._FILTER_WIDTH = 0.01  # so that the one sample lies at the pixel's centre
layer = bpy.context.view_layer
layer.use_pass_object_index = layer.use_pass_z = layer.use_pass_normal = True
for number, text in enumerate(json.loads((work / "scenes.json").read_text())):
    scene = Scene.from_json(text)
    trace = renderer.tracer(scene, Uniform(samples=1))
    found = trace(1, 0, (scene.width, scene.height))
    np.savez(work / f"{number}.npz", mask=found[..., 0], depth=found[..., 1], normal=found[..., 2:])
os._exit(0)
