"""The render qualities: how many samples each takes, in which parts of the image."""

from typing import Literal

from ..schemas.record import Record
from .scene.description import QualityName

Effort = Literal["fast", "high"]


class Uniform(Record):
    """One render of the whole frame with Blender's own settings, but for these."""

    samples: int
    adaptive: bool = False
    denoise: bool = False


class Layered(Record):
    """Samples per pixel for each layer of `layers.render_layered`.

    The floor is rendered `shrink` times smaller. The bricks and `margin` pixels round them (at
    320 × 240) get `near` samples, patterned bricks `pattern`, and glints `glint`.
    A `narrow_filter` is widened after denoising, which smooths edges that have few samples.
    """

    shrink: int
    floor: int
    margin: int
    near: int
    pattern: int
    glint: int
    denoiser: Effort = "fast"
    narrow_filter: bool = True


Quality = Uniform | Layered

#: `standard` was chosen on α-CLEVR scenes of the seeds 5 and 2027, to stay over 38 dB.
QUALITIES: dict[QualityName, Quality] = {
    "draft": Layered(shrink=5, floor=8, margin=4, near=4, pattern=4, glint=64),
    "standard": Layered(shrink=5, floor=8, margin=4, near=8, pattern=16, glint=256),
    "high": Layered(
        shrink=1,
        floor=16,
        margin=5,
        near=256,
        pattern=256,
        glint=4096,
        denoiser="high",
        narrow_filter=False,
    ),
    "clevr": Uniform(samples=512),
}
