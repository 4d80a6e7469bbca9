"""What a fine-tuned network sees of each photo."""

from pydantic import Field

from ...schemas.record import Record

#: The crop reaches the network at about this many pixels a side.
INPUT = 168


class View(Record):
    """A square of the photo, after that was resized to a square.

    Args:
        size: The crop's side, as a share of the photo's.
        x, y: Its centre, from 0 to 1.
        mirrored: A mirror image has the same answers.
        turned: So has the photo at any angle, as under a microscope or from above.
    """

    size: float = Field(default=1, ge=0.1, le=1)
    x: float = Field(default=0.5, ge=0, le=1)
    y: float = Field(default=0.5, ge=0, le=1)
    mirrored: bool = False
    turned: bool = False

    @property
    def side(self) -> int:
        """The whole photo is resized to this, so that the crop has `INPUT` pixels a side."""
        return 2 * round(INPUT / self.size / 2)

    def __str__(self) -> str:
        part = "the middle" if (self.x, self.y) == (0.5, 0.5) else "an off-centre"
        crop = "the whole photo" if self.size == 1 else f"{part} {self.size:.0%} of the photo"
        changes = ["mirrored"] * self.mirrored + ["turned"] * self.turned
        return f"{crop}, also {' and '.join(changes)}" if changes else crop
