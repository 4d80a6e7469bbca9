"""What a rendered dataset is made of. The defaults are α-CLEVR's, and a recipe file changes any."""

from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import Field, ValidationError, model_validator

from ...schemas.errors import DatasetFactoryError, listing
from ...schemas.record import explain, require_unique
from ...schemas.vocabulary import Attribute, Vocabulary
from . import shapes, textures, toy
from .built_in import RECIPES
from .description import Gloss, Material, Pattern
from .files import is_stored
from .lights import CLEVR_LIGHTS, MAX_LIGHTS, Light
from .values import Finite, Name, Rgb, Share

MAX_CLASSES = 10_000
MAX_BRICKS = 12
MAX_PARTS = 32
MESH_SUFFIXES = (".obj", ".glb", ".stl")
_MAX_FILE_BYTES = 1 << 20

BrickCount = Annotated[int, Field(ge=1, le=MAX_BRICKS)]
#: A field of a brick whose values may be adjectives.
Property = Literal["color", "material", "size", "pattern"]


class Jitter(Finite):
    """How much each scene may differ.

    Attributes:
        camera, lights: How far the camera and each area light move along each axis.
        brightness: A light's energy is multiplied or divided by up to 1 + this.
        tint: Up to this share is taken from each of a light's red, green and blue.
        shade: A brick's red, green and blue are each multiplied or divided by up to 1 + this.
    """

    camera: float = Field(default=0.5, ge=0, le=2)
    lights: float = Field(default=1.0, ge=0, le=2)
    brightness: float = Field(default=0, ge=0, le=4)
    tint: Share = 0
    shade: Share = 0


class MeshFile(Finite):
    """A shape of the user's own. A path alone stands for `{file: PATH}`.

    Attributes:
        file: OBJ, GLB or STL.
        up: The axis that points up. By default z in STL, and y in the others.
        parts: Each part with the names of its pieces. By default every named piece is a part,
            and False makes the pieces one object.
    """

    file: str
    up: Literal["x", "y", "z"] | None = None
    parts: bool | dict[Name, tuple[str, ...]] = True

    @model_validator(mode="before")
    @classmethod
    def _from_a_path(cls, fields: Any) -> Any:
        return {"file": str(fields)} if isinstance(fields, str | PurePath) else fields


class Recipe(Finite):
    """The shapes, looks, lights and classes of a rendered dataset.

    docs/recipes.md describes each field. One that is left out keeps α-CLEVR's value, or with
    `extends="patterns"` or `extends="toys"` that recipe's.

    Example:
        >>> recipe = Recipe(adjectives=["color", "material"], floors=["wood", "tiles"])
        >>> dataset_factory.generate("out", recipe=recipe)
    """

    adjectives: tuple[Property, ...] = Field(default=("color",), min_length=1)
    colors: dict[Name, Rgb] = Field(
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
    patterns: tuple[Pattern, ...] = Field(default=("plain",), min_length=1)
    shapes: tuple[Name, ...] = Field(
        default=("cube", "cylinder", "sphere"), min_length=1, max_length=64
    )
    meshes: dict[Name, MeshFile] = {}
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
    variation: Share = 0
    floors: tuple[str, ...] = Field(default=(textures.PLAIN,), min_length=1, max_length=64)
    floor_size: float = Field(default=5, ge=0.5, le=100)
    lights: tuple[Light, ...] = Field(default=CLEVR_LIGHTS, min_length=1, max_length=MAX_LIGHTS)
    jitter: Jitter = Jitter()
    spread: float = Field(default=3.0, gt=0, le=6)
    gap: float = Field(default=0.25, ge=0, le=3)
    min_visible_pixels: int = Field(default=200, ge=1, le=20_000)
    min_part_pixels: int = Field(default=12, ge=1, le=20_000)

    @model_validator(mode="before")
    @classmethod
    def _without_shorthands(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        fields = dict(fields)
        base = fields.pop("extends", "alpha-clevr")
        if not isinstance(base, str) or base not in RECIPES:
            raise ValueError(f"extends must be one of {listing(RECIPES)}")
        if isinstance(meshes := fields.get("meshes", {}), dict):
            listed = fields.get("shapes", list(meshes) or None)
            if isinstance(listed, list | tuple):
                paths = {PurePath(s).stem: s for s in listed if _is_mesh_path(s)}
                fields["shapes"] = [PurePath(s).stem if _is_mesh_path(s) else s for s in listed]
                fields["meshes"] = paths | meshes
        if isinstance(floors := fields.get("floors"), list | tuple):
            fields["floors"] = [str(f) if isinstance(f, PurePath) else f for f in floors]
        return RECIPES[base] | fields

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for field in ("shapes", "adjectives", "patterns"):
            require_unique(getattr(self, field), field)
        require_unique((name.lower() for name in self.colors), "colors")
        require_unique(map(str, self.colors.values()), "color values")
        require_unique((v.lower() for p in self.adjectives for v in self.values(p)), "adjectives")
        known = [*shapes.BUILT_IN, toy.NAME, *self.meshes]
        if unknown := [shape for shape in self.shapes if shape not in known]:
            raise ValueError(
                f"there is no shape {unknown[0]!r}. Choose from {listing(known, 20)}, "
                "or give an OBJ, GLB or STL file"
            )
        if unused := [name for name in self.meshes if name not in self.shapes]:
            raise ValueError(f"shapes must list every mesh, and lacks {listing(unused)}")
        single = [p for p in self.adjectives if len(self.values(p)) == 1]
        if single and self.adjectives != ("color",):
            raise ValueError(f"{single[0]} is among the adjectives, but {single[0]}s has one value")
        if all(is_stored(mesh.file) for mesh in self.meshes.values()):
            self._check_parts()
        return self

    def _check_parts(self) -> None:
        if not set(self.seen_groups or ()) <= set(range(1, len(self.parts) + 1)):
            raise ValueError(
                f"seen_groups must be from 1 to {len(self.parts)}, one per shape or part"
            )
        if self.has_figures and "size" in self.adjectives:
            raise ValueError("the parts of a figure have one size, so size can't be an adjective")
        if self.has_figures and "bricks" in self.model_fields_set and set(self.bricks) != {1}:
            raise ValueError(
                "a shape with parts stands alone in its image, so leave out bricks, or give its "
                "mesh `parts: false`"
            )
        if self.variation and not self.has_figures:
            raise ValueError("variation needs a shape with parts")

    def values(self, name: Property) -> tuple[str, ...]:
        """The names of the colours, materials, sizes or patterns."""
        return tuple(getattr(self, f"{name}s"))

    def parts_of(self, shape: str) -> tuple[str, ...]:
        """The parts of a shape whose file has been read. A simple shape is its own one part."""
        if shape in self.meshes:
            parts = self.meshes[shape].parts
            return tuple(parts) if isinstance(parts, dict) else (shape,)
        return toy.PARTS if shape == toy.NAME else (shape,)

    @property
    def parts(self) -> tuple[str, ...]:
        """The parts of all shapes. Shapes may share a part's name, and so its attributes."""
        return tuple(dict.fromkeys(part for s in self.shapes for part in self.parts_of(s)))

    @property
    def has_figures(self) -> bool:
        """Whether any shape has parts.

        If so, each image shows one such figure, and a class says how each part looks.
        """
        return any(len(self.parts_of(shape)) > 1 for shape in self.shapes)

    def files(self) -> Iterator[str]:
        """The names of the stored meshes and pictures that it needs."""
        return filter(is_stored, [*(mesh.file for mesh in self.meshes.values()), *self.floors])

    def vocabulary(self) -> Vocabulary:
        """Adjective × part in diagonal groups. By default all groups but the last are seen."""
        parts, groups = self.parts, len(self.parts)
        seen = self.seen_groups or range(1, max(groups, 2))
        attributes = tuple(
            Attribute(
                name=f"{adjective} {part}",
                adjective=adjective,
                part=part,
                group=(group := 1 + (j - i) % groups),
                seen=group in seen,
            )
            for name in self.adjectives
            for i, adjective in enumerate(self.values(name))
            for j, part in enumerate(parts)
        )
        marked = parts if self.has_figures else ()
        return Vocabulary(
            attributes=attributes,
            keypoints=marked,
            part_keypoints={part: (part,) for part in marked},
            one_of=tuple(group for group in self._one_of() if len(group) > 1),
        )

    def _one_of(self) -> Iterator[tuple[str, ...]]:
        """A part that every figure has, or a lone brick, has one adjective of each property."""
        sets: list[tuple[str, ...]]
        if self.has_figures:
            owned = [set(self.parts_of(shape)) for shape in self.shapes]
            sets = [(part,) for part in self.parts if all(part in own for own in owned)]
        else:
            sets = [self.parts] if set(self.bricks) == {1} else []
        for name in self.adjectives:
            for parts in sets:
                yield tuple(f"{value} {part}" for value in self.values(name) for part in parts)

    @classmethod
    def checked(cls, fields: object, where: object = "The recipe") -> Self:
        """A recipe from a dict, or a `DatasetFactoryError` that says what is wrong `where`."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise DatasetFactoryError(f"{where} is not valid: {explain(error, cls)}.") from error

    def changed(self, **fields: Any) -> Self:
        """A checked copy with some fields changed. Fields that were never set stay unset."""
        return self.checked({name: getattr(self, name) for name in self.model_fields_set} | fields)

    @classmethod
    def from_file(cls, path: str | Path) -> Self:
        """Read a recipe.

        Args:
            path: A YAML or JSON file. The paths within it start from its own folder.

        Example:
            >>> Recipe.from_file("recipe.yaml").vocabulary().names
        """
        file = Path(path).expanduser()
        if not file.is_file():
            raise DatasetFactoryError(
                f"The recipe file {path} does not exist. Built in are {listing(RECIPES)}."
            )
        if file.stat().st_size > _MAX_FILE_BYTES:
            raise DatasetFactoryError(f"{path} is over 1 MB, too large to be a recipe.")
        try:
            fields = yaml.load(file.read_bytes(), _Loader)
        except (yaml.YAMLError, RecursionError) as error:
            reason = " ".join(str(error).split())
            raise DatasetFactoryError(f"{path} can't be read as UTF-8 YAML: {reason}") from error
        if not isinstance(fields, dict):
            raise DatasetFactoryError(f"{path} must hold settings such as `classes: 40`.")
        return cls.checked(fields, path)._based_in(file.absolute().parent)

    def _based_in(self, folder: Path) -> Self:
        def located(name: str) -> str:
            own = name in (textures.PLAIN, *textures.BUILT_IN) or is_stored(name)
            return name if own else str(folder / Path(name).expanduser())

        meshes = {name: m.replace(file=located(m.file)) for name, m in self.meshes.items()}
        return self.changed(meshes=meshes, floors=[located(floor) for floor in self.floors])


def _is_mesh_path(shape: object) -> bool:
    return isinstance(shape, str | PurePath) and PurePath(shape).suffix.lower() in MESH_SUFFIXES


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which PyYAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        try:
            require_unique((k.value for k, _ in node.value if isinstance(k.value, str)), "keys")
        except ValueError as error:
            raise yaml.YAMLError(f"{error} from line {node.start_mark.line + 1}") from error
        return super().construct_mapping(node, deep)
