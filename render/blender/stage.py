"""CLEVR's studio in Blender. It is built once, and rearranged for each scene."""

from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..scene.description import Brick, Material, Scene, aimed_at_origin
from ..scene.shapes import Mesh, grid_triangles, mesh

#: Watts, side and colour of each area lamp.
LAMPS = {
    "key_light": (78.5, 0.5, (1, 0.932, 0.817)),
    "fill_light": (23.6, 0.5, (0.762, 0.818, 1)),
    "back_light": (39.3, 1.0, (1, 1, 1)),
}
FLOOR_GREY = 0.8


class Stage:
    """Meshes, materials and objects are reused, so that memory stays level over a long run."""

    def __init__(self) -> None:
        bpy.ops.wm.read_factory_settings(use_empty=True)
        self.blender = bpy.context.scene
        self.blender.world = _black_world()
        self.camera = self.blender.camera = self._add(bpy.data.cameras.new("camera"))
        self.camera.data.sensor_fit = "HORIZONTAL"
        self.camera.data.clip_end = 1000
        self.floor = self._add(_to_blender(_sweep(), _shader(Material(matte=1))))
        self.floor.color = (FLOOR_GREY,) * 3 + (1,)
        self._lamps = {name: self._add_lamp(*lamp) for name, lamp in LAMPS.items()}
        self._add_sun()
        self._meshes: dict[tuple[str, Material], Any] = {}
        self._shaders: dict[Material, Any] = {}
        self.bricks: list[Any] = []

    def arrange(self, scene: Scene) -> None:
        lens = self.camera.data
        lens.lens = lens.sensor_width * scene.focal_pixels / scene.width
        self.camera.matrix_world = Matrix(aimed_at_origin(scene.camera))
        for name, lamp in self._lamps.items():
            lamp.matrix_world = Matrix(aimed_at_origin(getattr(scene, name)))
        while len(self.bricks) > len(scene.bricks):
            bpy.data.objects.remove(self.bricks.pop())
        for index, brick in enumerate(scene.bricks):
            data = self._mesh(brick, scene.materials[brick.material])
            if index == len(self.bricks):
                self.bricks.append(self._add(data))
            thing = self.bricks[index]
            thing.data, thing.pass_index = data, index + 1
            thing.matrix_world = Matrix(brick.matrix())
            thing.color = (*(value / 255 for value in brick.rgb), 1)

    def _mesh(self, brick: Brick, material: Material) -> Any:
        if material not in self._shaders:
            self._shaders[material] = _shader(material)
        key = brick.shape, material
        if key not in self._meshes:
            self._meshes[key] = _to_blender(mesh(brick.shape), self._shaders[material])
        return self._meshes[key]

    def _add(self, data: Any) -> Any:
        thing = bpy.data.objects.new(data.name, data)
        self.blender.collection.objects.link(thing)
        return thing

    def _add_lamp(self, watts: float, side: float, colour: tuple[float, ...]) -> Any:
        light = bpy.data.lights.new("lamp", "AREA")
        light.energy, light.size, light.color = watts, side, colour
        lamp = self._add(light)
        lamp.visible_camera = False
        return lamp

    def _add_sun(self) -> None:
        light = bpy.data.lights.new("sun", "SUN")
        light.energy, light.angle = 0.45, 0.2
        self._add(light).rotation_euler = (0.236, 0.417, 0.097)


def _black_world() -> Any:
    world = bpy.data.worlds.new("world")
    world.node_tree.nodes["Background"].inputs["Color"].default_value = (0, 0, 0, 1)
    return world


def _sweep() -> Mesh:
    """The floor, which curves up into a wall far behind the bricks."""
    start, radius, extent = 18.0, 12.0, 200.0
    tilt = np.concatenate([[0], np.linspace(0, np.pi / 2, 17), [np.pi / 2]])
    away, up = start + radius * np.sin(tilt), radius * (1 - np.cos(tilt))
    away[0], up[-1] = -extent, 40
    forward, right, z = np.array([(-0.7544, 0.6564, 0), (0.6564, 0.7544, 0), (0, 0, 1)])
    profile = np.outer(away, forward) + np.outer(up, z)
    normals = np.outer(-np.sin(tilt), forward) + np.outer(np.cos(tilt), z)
    vertices = np.stack([profile - extent * right, profile + extent * right], axis=1)
    triangles = grid_triangles(len(tilt), 2, closed=False)
    return Mesh(vertices.reshape(-1, 3), np.repeat(normals, 2, axis=0), triangles)


def _to_blender(source: Mesh, shader: Any) -> Any:
    data = bpy.data.meshes.new("mesh")
    data.from_pydata(source.vertices.tolist(), [], source.triangles.tolist())
    data.shade_smooth()
    normals = data.attributes.new("custom_normal", "FLOAT_VECTOR", "POINT")
    normals.data.foreach_set("vector", source.normals.ravel())
    data.materials.append(shader)
    return data


def _shader(material: Material) -> Any:
    """A sum of lobes. The colour is the object's, so one shader serves all colours."""
    shader = bpy.data.materials.new("material")
    tree = shader.node_tree
    tree.nodes.clear()
    colour = tree.nodes.new("ShaderNodeObjectInfo").outputs["Color"]
    lobes = [
        _lobe(tree, "ShaderNodeBsdfDiffuse", material.matte, 0, colour),
        _lobe(tree, "ShaderNodeBsdfSheen", material.sheen, 0.5, None),
        *(
            _lobe(
                tree,
                "ShaderNodeBsdfAnisotropic",
                g.weight,
                g.roughness,
                colour if g.tinted else None,
            )
            for g in material.gloss
        ),
    ]
    total, *others = [lobe for lobe in lobes if lobe is not None]
    for lobe in others:
        add = tree.nodes.new("ShaderNodeAddShader")
        tree.links.new(total, add.inputs[0])
        tree.links.new(lobe, add.inputs[1])
        total = add.outputs[0]
    tree.links.new(total, tree.nodes.new("ShaderNodeOutputMaterial").inputs["Surface"])
    return shader


def _lobe(tree: Any, kind: str, weight: float, roughness: float, colour: Any) -> Any:
    if not weight:
        return None
    node = tree.nodes.new(kind)
    node.inputs["Roughness"].default_value = roughness
    node.inputs["Color"].default_value = (weight, weight, weight, 1)
    if kind == "ShaderNodeBsdfAnisotropic":
        node.distribution = "GGX"
    if colour is not None:
        scaled = tree.nodes.new("ShaderNodeVectorMath")
        scaled.operation = "SCALE"
        scaled.inputs["Scale"].default_value = weight
        tree.links.new(colour, scaled.inputs[0])
        tree.links.new(scaled.outputs[0], node.inputs["Color"])
    return node.outputs[0]
