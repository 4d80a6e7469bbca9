"""What trimesh passes over in a GLB file, though it changes the shape.

Skins, the weights of morph targets, and normalized or sparse coordinates are applied, by the
formulas of the glTF 2.0 specification. Compressed geometry is refused.
"""

import json
import struct
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ...schemas.errors import DatasetFactoryError

_INSTANCING = "EXT_mesh_gpu_instancing"
#: Extensions that store geometry in their own way, and what exporters call them.
_UNREAD = {
    "KHR_draco_mesh_compression": "Draco compression",
    "EXT_meshopt_compression": "meshopt compression",
    "KHR_meshopt_compression": "meshopt compression",
    _INSTANCING: "GPU instancing",
}
_FLOAT = 5126
_NUMBERS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", _FLOAT: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4, "MAT4": 16}


def as_posed(content: bytes, path: Path) -> bytes:
    """The same file with each mesh's vertices where a viewer shows them before any animation."""
    if not content.startswith(b"glTF"):
        raise ValueError("it doesn't start like a GLB file")
    file = _Glb(content)
    # A file that doesn't require its compression also holds the plain geometry.
    instancing = {_INSTANCING}.intersection(file.tree.get("extensionsUsed", ()))
    for extension in _UNREAD.keys() & instancing.union(file.tree.get("extensionsRequired", ())):
        raise DatasetFactoryError(
            f"{path} uses {_UNREAD[extension]} ({extension}), which we can't read. Export it "
            "again without that option."
        )
    for index, node in enumerate(file.tree.get("nodes", ())):
        if "mesh" in node:
            file.pose(index)
    return file.to_bytes()


class _Glb:
    """A GLB file's JSON `tree` and binary `data`."""

    def __init__(self, content: bytes) -> None:
        (length,) = struct.unpack_from("<I", content, 12)
        self.tree: dict[str, Any] = json.loads(content[20 : 20 + length])
        self.data = bytearray(content[28 + length :])
        nodes = self.tree.get("nodes", ())
        self._parent = {c: i for i, node in enumerate(nodes) for c in node.get("children", ())}
        self.placement = cache(self._placement)

    def to_bytes(self) -> bytes:
        text = json.dumps(self.tree).encode()
        text += b" " * (-len(text) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text
        chunks += struct.pack("<I4s", len(self.data), b"BIN") + self.data
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks

    def pose(self, index: int) -> None:
        """Give a node a copy of its mesh, with the node's morph weights and skin applied."""
        node, meshes = self.tree["nodes"][index], self.tree["meshes"]
        weights = node.get("weights", meshes[node["mesh"]].get("weights", ()))
        stored = (p["attributes"]["POSITION"] for p in meshes[node["mesh"]]["primitives"])
        packed = any(
            self.tree["accessors"][i].get(k) for i in stored for k in ("normalized", "sparse")
        )
        if not ("skin" in node or any(weights) or packed):
            return
        meshes.append(mesh := deepcopy(meshes[node["mesh"]]))
        node["mesh"] = len(meshes) - 1
        for primitive in mesh["primitives"]:
            attributes = primitive["attributes"]
            points = self._read(attributes["POSITION"])
            for weight, target in zip(weights, primitive.get("targets", ()), strict=False):
                points += weight * self._read(target["POSITION"]) if "POSITION" in target else 0
            if "skin" in node and "JOINTS_0" in attributes:
                points = self._skinned(points, attributes, index)
            attributes["POSITION"] = self._store(points)

    def _skinned(self, points: np.ndarray, attributes: dict[str, int], index: int) -> np.ndarray:
        """The joints alone place a skinned mesh, so its own node's placement is taken out."""
        skin = self.tree["skins"][self.tree["nodes"][index]["skin"]]
        joints = np.array([self.placement(joint) for joint in skin["joints"]])
        if "inverseBindMatrices" in skin:
            binds = self._read(skin["inverseBindMatrices"]).reshape(-1, 4, 4).swapaxes(1, 2)
            joints = joints @ binds[: len(joints)]
        joints = np.linalg.inv(self.placement(index)) @ joints
        moved, points = np.zeros_like(points), np.column_stack([points, np.ones(len(points))])
        for name in (name for name in attributes if name.startswith("JOINTS_")):
            shares = self._read(attributes[name.replace("JOINTS", "WEIGHTS")])
            for joint, share in zip(self._read(attributes[name]).T, shares.T, strict=True):
                moved += np.einsum("n,nij,nj->ni", share, joints[joint.astype(int), :3], points)
        return moved

    def _placement(self, index: int) -> np.ndarray:
        """The (4, 4) matrix from a node's own coordinates to the scene's."""
        from scipy.spatial.transform import Rotation

        node = self.tree["nodes"][index]
        own = np.array(node.get("matrix", np.eye(4)), float).reshape(4, 4).T
        if "matrix" not in node:
            turn = Rotation.from_quat(node.get("rotation", (0, 0, 0, 1))).as_matrix()
            own[:3, :3], own[:3, 3] = turn * node.get("scale", 1), node.get("translation", 0)
        return self.placement(self._parent[index]) @ own if index in self._parent else own

    def _read(self, index: int) -> np.ndarray:
        """An accessor's values, as (count, width) floats."""
        accessor = self.tree["accessors"][index]
        kind, width = accessor["componentType"], _WIDTHS[accessor["type"]]
        if accessor["count"] > len(self.data):
            raise ValueError("it lists more vertices than it holds")
        values = np.zeros((accessor["count"], width))
        if "bufferView" in accessor:
            values[:] = self._view(accessor, kind, len(values), width)
        if sparse := accessor.get("sparse"):
            rows, count = sparse["indices"], sparse["count"]
            rows = self._view(rows, rows["componentType"], count, 1)[:, 0]
            values[rows] = self._view(sparse["values"], kind, count, width)
        return values / np.iinfo(_NUMBERS[kind]).max if accessor.get("normalized") else values

    def _view(self, place: dict[str, int], kind: int, count: int, width: int) -> np.ndarray:
        view, number = self.tree["bufferViews"][place["bufferView"]], np.dtype(_NUMBERS[kind])
        start = view.get("byteOffset", 0) + place.get("byteOffset", 0)
        strides = view.get("byteStride", width * number.itemsize), number.itemsize
        return np.ndarray((count, width), number, self.data, start, strides).copy()

    def _store(self, points: np.ndarray) -> int:
        """Append (count, 3) points to the file, and return their accessor."""
        views, accessors, new = (
            self.tree["bufferViews"],
            self.tree["accessors"],
            points.astype("<f4"),
        )
        views.append({"buffer": 0, "byteOffset": len(self.data), "byteLength": new.nbytes})
        self.data += new.tobytes()
        self.tree["buffers"][0]["byteLength"] = len(self.data)
        layout = {"componentType": _FLOAT, "type": "VEC3", "count": len(new)}
        accessors.append({"bufferView": len(views) - 1, **layout})
        return len(accessors) - 1
