"""How many samples each quality spends, and where."""

from typing import Literal

from ..schemas.record import Record
from .scene.description import QualityName

Effort = Literal["fast", "balanced", "high"]


class Uniform(Record):
    """One render of the whole frame with Blender's own settings, but for these."""

    samples: int
    adaptive: bool = False
    denoise: bool = False


class Layered(Record):
    """Samples per pixel for each layer of `layers.render_layered`.

    The floor is rendered `shrink` times smaller. The `margin` pixels round the bricks (at
    320 × 240) get `near` samples, and the bricks get `bricks`, or `detail` if they are glossy or
    patterned. The few pixels that mirror a lamp get `glint`.
    A `narrow_filter` is widened after denoising, which smooths edges that have few samples.
    """

    shrink: int
    floor: int
    margin: int
    near: int
    bricks: int
    detail: int
    glint: int
    denoiser: Effort
    narrow_filter: bool = False


Quality = Uniform | Layered

QUALITIES: dict[QualityName, Quality] = {
    "draft": Layered(
        shrink=4,
        floor=8,
        margin=5,
        near=4,
        bricks=4,
        detail=4,
        glint=64,
        denoiser="fast",
        narrow_filter=True,
    ),
    "standard": Layered(
        shrink=3, floor=8, margin=5, near=16, bricks=16, detail=16, glint=256, denoiser="balanced"
    ),
    "high": Layered(
        shrink=1, floor=16, margin=5, near=256, bricks=256, detail=256, glint=4096, denoiser="high"
    ),
    "clevr": Uniform(samples=512),
}
