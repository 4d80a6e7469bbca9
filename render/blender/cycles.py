"""Rendering scenes with Cycles, in the process that holds bpy."""

from functools import cached_property, partial
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...schemas.errors import DatasetFactoryError
from ..qualities import Layered, Quality, Uniform
from ..scene.description import Scene
from ..scene.regions import Window
from .denoiser import Denoiser
from .layers import COLOUR, Trace, render_layered
from .stage import Stage

_PASSES = ("Combined", "Denoising Albedo", "Denoising Normal", "Diffuse Direct")
#: Cycles' table of random numbers grows past this many samples and never shrinks. Unless it is
#: dropped then, an image's noise would depend on what its worker rendered before.
_LEAST_TABLE = 256
#: In pixels. The first is Blender's default.
_FILTER_WIDTH, _NARROW_FILTER_WIDTH = 1.5, 1.0


class Cycles:
    """One per process. Cycles keeps its copy of the stage between calls."""

    def __init__(self, stage: Stage, threads: int) -> None:
        self._stage, self._threads = stage, threads
        self._passes: list[np.ndarray] = []
        self._most_samples = 0
        render, cycles = stage.blender.render, stage.blender.cycles
        render.engine, render.use_persistent_data = "CYCLES", True
        render.threads_mode, render.threads = "FIXED" if threads else "AUTO", threads
        render.use_compositing = render.use_sequencer = False
        render.use_crop_to_border = True
        cycles.max_bounces, cycles.diffuse_bounces, cycles.glossy_bounces = 12, 4, 4
        cycles.blur_glossy, cycles.use_auto_tile = 2, False
        cycles.sampling_pattern = "TABULATED_SOBOL"
        self._tap_results()

    def render(self, scene: Scene, mask: np.ndarray, quality: Quality) -> np.ndarray:
        """(height, width, 3) linear colour."""
        trace = self.tracer(scene, quality)
        if isinstance(quality, Uniform):
            return trace(quality.samples, 0, (scene.width, scene.height))[COLOUR]
        return render_layered(scene, mask, quality, trace, self._denoiser)

    def tracer(self, scene: Scene, quality: Quality) -> Trace:
        """Set the stage, and return the function that traces parts of it."""
        if self._most_samples > _LEAST_TABLE:
            render, self._most_samples = self._stage.blender.render, 0
            render.use_persistent_data = False
            render.use_persistent_data = True
        self._stage.arrange(scene)
        self._configure(quality)
        return partial(self._trace, scene.seed)

    @cached_property
    def _denoiser(self) -> Denoiser:
        return Denoiser(Path(bpy.utils.resource_path("LOCAL")).parent, self._threads)

    def _configure(self, quality: Quality) -> None:
        """With a few lamps and a black world, a light tree and world samples only cost time."""
        blender, tuned = self._stage.blender, isinstance(quality, Layered)
        blender.cycles.use_adaptive_sampling = isinstance(quality, Uniform) and quality.adaptive
        blender.cycles.use_denoising = isinstance(quality, Uniform) and quality.denoise
        blender.cycles.use_light_tree = not tuned
        blender.view_layers[0].cycles.denoising_store_passes = tuned
        blender.view_layers[0].use_pass_diffuse_direct = tuned
        world_sampling = "NONE" if tuned else "AUTOMATIC"
        if blender.world.cycles.sampling_method != world_sampling:
            blender.world.cycles.sampling_method = world_sampling
            blender.world.update_tag()

    def _trace(
        self,
        seed: int,
        samples: int,
        layer: int,
        size: tuple[int, int],
        window: Window | None = None,
        first: int = 0,
        narrow: bool = False,
    ) -> np.ndarray:
        blender = self._stage.blender
        cycles = blender.cycles
        cycles.samples, cycles.seed = first + samples, (seed + layer) % 2**31
        cycles.filter_width = _NARROW_FILTER_WIDTH if narrow else _FILTER_WIDTH
        cycles.use_sample_subset = first > 0
        cycles.sample_offset, cycles.sample_subset_length = first, samples
        self._most_samples = max(self._most_samples, cycles.samples)
        _frame(blender.render, size, window)
        blender.update_tag()  # or Cycles would keep the samples and seed of the last call
        self._passes = []
        bpy.ops.render.render()
        if not self._passes:
            raise DatasetFactoryError('Cycles rendered nothing. Try `device="cpu"`.')
        return np.dstack(self._passes)

    def _tap_results(self) -> None:
        """Only a render engine can read a result's pixels without a trip through a file."""
        engine = bpy.types.RenderEngine.bl_rna_get_subclass_py("CYCLES")
        render = engine.render

        def render_and_keep(running: Any, depsgraph: Any) -> None:
            render(running, depsgraph)
            self._passes = _read(running.get_result())

        engine.render = render_and_keep


def _frame(render: Any, size: tuple[int, int], window: Window | None) -> None:
    """Blender truncates borders to pixels and counts rows from the bottom."""
    width, height = render.resolution_x, render.resolution_y = size
    render.use_border = window is not None
    if window is not None:
        render.border_min_x = (window.columns.start + 0.25) / width
        render.border_max_x = (window.columns.stop + 0.25) / width
        render.border_min_y = (height - window.rows.stop + 0.25) / height
        render.border_max_y = (height - window.rows.start + 0.25) / height


def _read(result: Any) -> list[np.ndarray]:
    passes = {p.name: p for p in result.layers[0].passes}
    images = []
    for found in (passes[name] for name in _PASSES if name in passes):
        pixels = np.empty((result.resolution_y, result.resolution_x, found.channels), np.float32)
        found.rect.foreach_get(pixels.ravel())
        images.append(pixels[::-1, :, :3])
    return images
