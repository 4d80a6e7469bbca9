"""The node trees of the bricks and the floor."""

from typing import Any

import bpy
import numpy as np

from ..scene.description import Floor, Material, Pattern
from ..scene.floor import texture_axes
from ..scene.textures import texture

#: Properties of an object: the colour of its pattern's marks, and the factors that take its
#: mesh to a frame in which it is undistorted and 2 long.
MARKS, PATTERN_SCALE = "marks", "pattern_scale"
#: Stripes run aslant and dots lie on a tilted lattice, so that every flat face shows some.
_STRIPES, _STRIPE_WIDTH = (0.85, 0.85, 1.5), 0.4
_DOT_TILT, _DOTS, _DOT_RADIUS = (0.5, 0.4, 0.3), 2.0, 0.37
_CHECKS, _CHECK_OFFSET = 2.0, (0.7, 0.7, 0.7)


class _Tree:
    """A new material's nodes."""

    def __init__(self) -> None:
        self.material = bpy.data.materials.new("material")
        self._tree = self.material.node_tree
        self._tree.nodes.clear()

    def add(self, kind: str, inputs: dict[Any, Any] | None = None, **settings: Any) -> Any:
        """A node whose inputs, by name or index, are values or the outputs of other nodes."""
        node = self._tree.nodes.new(f"ShaderNode{kind}")
        for name, value in settings.items():
            setattr(node, name, value)
        for key, value in (inputs or {}).items():
            if isinstance(value, bpy.types.NodeSocket):
                self._tree.links.new(value, node.inputs[key])
            else:
                node.inputs[key].default_value = value
        return node

    def number(self, operation: str, *values: Any) -> Any:
        return self.add("Math", dict(enumerate(values)), operation=operation).outputs[0]

    def vector(self, operation: str, *values: Any) -> Any:
        node = self.add("VectorMath", dict(enumerate(values)), operation=operation)
        return next(output for output in node.outputs if output.enabled)

    def of_object(self, name: str) -> Any:
        return self.add("Attribute", attribute_type="OBJECT", attribute_name=name).outputs["Vector"]

    def finished(self, surface: Any) -> Any:
        self.add("OutputMaterial", {"Surface": surface})
        return self.material


def brick_shader(material: Material, pattern: Pattern = "plain") -> Any:
    """A sum of lobes. The colours are the object's, so one shader serves them all."""
    tree = _Tree()
    colour = tree.add("ObjectInfo").outputs["Color"]
    if pattern != "plain":
        mixed = {0: _marked(tree, pattern), 1: colour, 2: tree.of_object(MARKS)}
        colour = tree.add("MixRGB", mixed).outputs[0]

    def lobe(kind: str, weight: float, roughness: float, tinted: bool, **settings: Any) -> Any:
        tint = tree.vector("MULTIPLY", colour, (weight,) * 3) if tinted else (*(weight,) * 3, 1)
        return tree.add(kind, {"Color": tint, "Roughness": roughness}, **settings).outputs[0]

    lobes = [lobe("BsdfDiffuse", material.matte, 0, True)] if material.matte else []
    lobes += [lobe("BsdfSheen", material.sheen, 0.5, False)] if material.sheen else []
    lobes += [
        lobe("BsdfAnisotropic", gloss.weight, gloss.roughness, gloss.tinted, distribution="GGX")
        for gloss in material.gloss
        if gloss.weight
    ]
    total = lobes[0]
    for other in lobes[1:]:
        total = tree.add("AddShader", {0: total, 1: other}).outputs[0]
    return tree.finished(total)


def _marked(tree: _Tree, pattern: Pattern) -> Any:
    """1 on the pattern's marks, which run through the solid, and 0 between them."""
    point = tree.add("TexCoord").outputs["Object"]
    point = tree.vector("MULTIPLY", point, tree.of_object(PATTERN_SCALE))
    if pattern == "striped":
        phase = tree.number("FRACT", tree.vector("DOT_PRODUCT", point, _STRIPES))
        return tree.number("LESS_THAN", phase, _STRIPE_WIDTH)
    if pattern == "dotted":
        lattice = tree.add("Mapping", {0: point, "Rotation": _DOT_TILT, "Scale": (_DOTS,) * 3})
        cell = tree.vector("FRACTION", lattice.outputs[0])
        return tree.number("LESS_THAN", tree.vector("DISTANCE", cell, (0.5,) * 3), _DOT_RADIUS)
    moved = tree.vector("ADD", point, _CHECK_OFFSET)
    return tree.add("TexChecker", {"Vector": moved, "Scale": _CHECKS}).outputs[1]


class FloorShader:
    """A matte surface with a picture on it, laid as `floor.floor_albedo` lays it."""

    def __init__(self) -> None:
        tree = _Tree()
        point = tree.add("NewGeometry").outputs["Position"]
        self._axes = [tree.vector("DOT_PRODUCT", point, (0, 0, 0)) for _ in range(2)]
        place = tree.add("CombineXYZ", dict(enumerate(self._axes))).outputs[0]
        self._moved = tree.vector("ADD", place, (0, 0, 0))
        self._picture = tree.add("TexImage", {"Vector": self._moved})
        matte = tree.add("BsdfDiffuse", {"Color": self._picture.outputs["Color"]})
        self.material = tree.finished(matte.outputs[0])

    def show(self, floor: Floor) -> None:
        self._picture.image = bpy.data.images.get(floor.texture) or _image(floor.texture)
        self._moved.node.inputs[1].default_value = (*floor.offset, 0)
        for socket, axis in zip(self._axes, texture_axes(floor).tolist(), strict=True):
            socket.node.inputs[1].default_value = axis


def _image(name: str) -> Any:
    srgb = texture(name)[::-1]
    image = bpy.data.images.new(name, srgb.shape[1], srgb.shape[0])
    opaque = np.pad(srgb / np.float32(255), ((0, 0), (0, 0), (0, 1)), constant_values=1)
    image.pixels.foreach_set(opaque.ravel())
    return image
