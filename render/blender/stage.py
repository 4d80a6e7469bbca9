"""A scene's objects in Blender. They are built once, and rearranged for each scene."""

from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..scene.description import Brick, Floor, Material, Pattern, Scene, Solid
from ..scene.floor import GREY, floor_mesh
from ..scene.lights import Light
from ..scene.shapes import Mesh, hull, mesh
from ..scene.values import aimed_at_origin
from .shaders import MARKS, PATTERN_SCALE, FloorShader, brick_shader


class Stage:
    """Meshes, materials and objects are reused, so that memory stays level over a long run."""

    def __init__(self) -> None:
        bpy.ops.wm.read_factory_settings(use_empty=True)
        self.blender = bpy.context.scene
        self.blender.world = _black_world()
        self._camera = self.blender.camera = self._add(bpy.data.cameras.new("camera"))
        self._camera.data.sensor_fit = "HORIZONTAL"
        self._camera.data.clip_end = 1000
        self._plain_floor, self._pictured_floor = brick_shader(Material(matte=1)), FloorShader()
        self._floor = self._add(_to_blender(floor_mesh(), self._plain_floor))
        self._floor.color = (GREY, GREY, GREY, 1)
        self._meshes: dict[tuple[str, Material, Pattern], Any] = {}
        self._shaders: dict[tuple[Material, Pattern], Any] = {}
        self._lamps: list[Any] = []
        self._solids: list[Any] = []

    def arrange(self, scene: Scene) -> None:
        """Make Blender's scene this one."""
        lens = self._camera.data
        lens.lens = lens.sensor_width * scene.focal_pixels / scene.width
        self._camera.matrix_world = Matrix(aimed_at_origin(scene.camera))
        self._light(scene.lights)
        self._lay(scene.floor)
        solids = [(n, b, solid) for n, b in enumerate(scene.bricks, 1) for solid in b.solids()]
        while len(self._solids) > len(solids):
            bpy.data.objects.remove(self._solids.pop())
        for index, (number, brick, solid) in enumerate(solids):
            data = self._mesh(solid.mesh, scene.materials[brick.material], brick.pattern)
            if index == len(self._solids):
                self._solids.append(self._add(data))
            self._solids[index].data, self._solids[index].pass_index = data, number
            _dress(self._solids[index], brick, solid)

    def _light(self, lights: tuple[Light, ...]) -> None:
        kinds = [light.kind.upper() for light in lights]
        if kinds != [lamp.data.type for lamp in self._lamps]:
            for lamp in self._lamps:
                bpy.data.lights.remove(lamp.data)  # and with it the object
            self._lamps = [self._add(bpy.data.lights.new("lamp", kind)) for kind in kinds]
        for lamp, light in zip(self._lamps, lights, strict=True):
            lamp.matrix_world, lamp.visible_camera = Matrix(aimed_at_origin(light.position)), False
            lamp.data.energy, lamp.data.color = light.energy, light.color
            setattr(lamp.data, "angle" if light.kind == "sun" else "size", light.size)

    def _lay(self, floor: Floor | None) -> None:
        shader = self._pictured_floor.material if floor else self._plain_floor
        if self._floor.data.materials[0] != shader:
            self._floor.data.materials[0] = shader
        if floor:
            self._pictured_floor.show(floor)

    def _mesh(self, name: str, material: Material, pattern: Pattern) -> Any:
        if (look := (material, pattern)) not in self._shaders:
            self._shaders[look] = brick_shader(*look)
        if (key := (name, *look)) not in self._meshes:
            self._meshes[key] = _to_blender(mesh(name), self._shaders[look])
        return self._meshes[key]

    def _add(self, data: Any) -> Any:
        thing = bpy.data.objects.new(data.name, data)
        self.blender.collection.objects.link(thing)
        return thing


def _dress(thing: Any, brick: Brick, solid: Solid) -> None:
    thing.matrix_world = Matrix(solid.matrix)
    thing.color = (*(value / 255 for value in brick.rgb), 1)
    if brick.marks:
        stretch = np.linalg.norm(solid.matrix[:3, :3], axis=0)
        length = (np.ptp(hull(solid.mesh), axis=0) * stretch).max()
        thing[MARKS] = [value / 255 for value in brick.marks]
        thing[PATTERN_SCALE] = (2 * stretch / length).tolist()
        thing.update_tag()


def _black_world() -> Any:
    world = bpy.data.worlds.new("world")
    world.node_tree.nodes["Background"].inputs["Color"].default_value = (0, 0, 0, 1)
    return world


def _to_blender(source: Mesh, shader: Any) -> Any:
    data = bpy.data.meshes.new("mesh")
    data.from_pydata(source.vertices.tolist(), [], source.triangles.tolist())
    data.shade_smooth()
    normals = data.attributes.new("custom_normal", "FLOAT_VECTOR", "POINT")
    normals.data.foreach_set("vector", source.normals.ravel())
    data.materials.append(shader)
    return data
