"""What an α-CLEVR is made of. The defaults are the paper's, and a recipe file changes any."""

from pathlib import Path
from typing import Annotated, Self

import yaml
from pydantic import Field, StringConstraints, ValidationError, model_validator

from ...schemas.errors import DatasetFactoryError
from ...schemas.record import explain, require_unique
from ...schemas.vocabulary import Attribute, Vocabulary
from .description import Byte, Finite, Gloss, Material
from .shapes import Shape

MAX_CLASSES = 10_000
MAX_BRICKS = 12
_MAX_FILE_BYTES = 1 << 20

Name = Annotated[str, StringConstraints(pattern=r"^\w([\w -]{0,38}\w)?$")]
BrickCount = Annotated[int, Field(ge=1, le=MAX_BRICKS)]


class Jitter(Finite):
    """How far the camera and each lamp may move along each axis."""

    camera: float = Field(default=0.5, ge=0, le=2)
    lights: float = Field(default=1.0, ge=0, le=2)


class Recipe(Finite):
    """See docs/rendering.md for each field."""

    colors: dict[Name, tuple[Byte, Byte, Byte]] = Field(
        default={
            "gray": (87, 87, 87),
            "red": (173, 35, 35),
            "blue": (42, 75, 215),
            "green": (29, 105, 20),
            "brown": (129, 74, 25),
            "purple": (129, 38, 192),
            "cyan": (41, 208, 208),
            "yellow": (255, 238, 51),
        },
        min_length=1,
        max_length=64,
    )
    shapes: tuple[Shape, ...] = Field(default=("cube", "cylinder", "sphere"), min_length=1)
    sizes: dict[Name, Annotated[float, Field(ge=0.1, le=2)]] = Field(
        default={"small": 0.35, "large": 0.7}, min_length=1, max_length=16
    )
    materials: dict[Name, Material] = Field(
        default={
            "rubber": Material(
                matte=0.9, sheen=0.1, gloss=(Gloss(weight=0.04, roughness=0.55, tinted=False),)
            ),
            "metal": Material(
                gloss=(Gloss(weight=0.4, roughness=0.45), Gloss(weight=0.6, roughness=0.1))
            ),
        },
        min_length=1,
        max_length=16,
    )
    classes: int = Field(default=160, ge=1, le=MAX_CLASSES)
    bricks: dict[BrickCount, Annotated[float, Field(gt=0, le=1e6)]] = Field(
        default={3: 50.0, 4: 50.0, 5: 60.0}, min_length=1
    )
    novel_share: float = Field(default=0.375, ge=0, lt=1)
    seen_groups: tuple[int, ...] | None = Field(default=None, min_length=1)
    jitter: Jitter = Jitter()
    spread: float = Field(default=3.0, gt=0, le=6)
    gap: float = Field(default=0.25, ge=0, le=3)
    min_visible_pixels: int = Field(default=200, ge=1, le=20_000)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require_unique(self.shapes, "shapes")
        require_unique((name.lower() for name in self.colors), "colors")
        require_unique(map(str, self.colors.values()), "color values")
        if not set(self.seen_groups or ()) <= set(range(1, len(self.shapes) + 1)):
            raise ValueError(f"seen_groups must be from 1 to {len(self.shapes)}, one per shape")
        return self

    def vocabulary(self) -> Vocabulary:
        """Colour × shape in diagonal groups. By default all groups but the last are seen."""
        groups = len(self.shapes)
        seen = self.seen_groups or range(1, max(groups, 2))
        return Vocabulary(
            attributes=tuple(
                Attribute(
                    name=f"{color} {shape}",
                    adjective=color,
                    part=shape,
                    group=(group := 1 + (j - i) % groups),
                    seen=group in seen,
                )
                for i, color in enumerate(self.colors)
                for j, shape in enumerate(self.shapes)
            )
        )

    @classmethod
    def checked(cls, fields: object, where: object = "The recipe") -> Self:
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise DatasetFactoryError(f"{where} is not valid: {explain(error)}.") from error

    @classmethod
    def from_file(cls, path: str | Path) -> Self:
        """Read YAML or JSON."""
        file = Path(path).expanduser()
        if not file.is_file():
            raise DatasetFactoryError(f"The recipe file {path} does not exist.")
        if file.stat().st_size > _MAX_FILE_BYTES:
            raise DatasetFactoryError(f"{path} is over 1 MB, too large to be a recipe.")
        try:
            fields = yaml.load(file.read_bytes(), _Loader)
        except (yaml.YAMLError, RecursionError) as error:
            reason = " ".join(str(error).split())
            raise DatasetFactoryError(f"{path} can't be read as UTF-8 YAML: {reason}") from error
        if not isinstance(fields, dict):
            raise DatasetFactoryError(f"{path} must hold settings such as `classes: 40`.")
        return cls.checked(fields, path)


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which PyYAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        try:
            require_unique((k.value for k, _ in node.value if isinstance(k.value, str)), "keys")
        except ValueError as error:
            raise yaml.YAMLError(f"{error} from line {node.start_mark.line + 1}") from error
        return super().construct_mapping(node, deep)
