"""GLB files whose shape isn't just their vertices. Blender's own importer is the reference."""

import json
import struct
import subprocess

import numpy as np
import pytest

from dataset_factory import DatasetFactoryError
from dataset_factory.render.worker.environment import blender_python
from dataset_factory.sources.alpha_clevr.meshes import _pieces

BLENDER = """
import bpy, json, sys
bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.ops.import_scene.gltf(filepath=sys.argv[1])
shown = bpy.data.objects["arm"].evaluated_get(bpy.context.evaluated_depsgraph_get())
points = [shown.matrix_world @ vertex.co for vertex in shown.to_mesh().vertices]
open(sys.argv[2], "w").write(json.dumps([[x, z, -y] for x, y, z in points]))
"""


def glb(path, seed=0, **more):
    """A tetrahedron with a morph target, moved by two joints of which one hangs on the other."""
    rng, data, views, accessors = np.random.default_rng(seed), b"", [], []
    binds = np.tile(np.eye(4), (2, 1, 1))
    binds[:, 3, :3] = rng.normal(size=(2, 3))
    shares = np.column_stack([first := rng.integers(0, 256, 4), 255 - first, np.zeros((4, 2))])
    for values, number, kind in [
        (rng.normal(size=(4, 3)), 5126, "VEC3"),
        (np.array([0, 1, 2, 0, 3, 1, 0, 2, 3, 1, 3, 2]), 5121, "SCALAR"),
        (np.tile([0, 1, 0, 0], (4, 1)), 5121, "VEC4"),
        (shares, 5121, "VEC4"),
        (binds, 5126, "MAT4"),
        (rng.normal(size=(4, 3)), 5126, "VEC3"),
    ]:
        raw = values.astype("<f4" if number == 5126 else "u1").tobytes()
        layout = {"componentType": number, "type": kind, "count": len(values)}
        accessors.append({"bufferView": len(views), "normalized": values is shares, **layout})
        views.append({"buffer": 0, "byteOffset": len(data), "byteLength": len(raw)})
        data += raw

    def placed(**node):
        turn = rng.normal(size=4)
        turn = (turn / np.linalg.norm(turn)).tolist()
        return {**node, "rotation": turn, "translation": rng.normal(size=3).tolist()}

    attributes = {"POSITION": 0, "JOINTS_0": 2, "WEIGHTS_0": 3}
    primitive = {"attributes": attributes, "indices": 1, "targets": [{"POSITION": 5}]}
    tree = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0, 1]}],
        "nodes": [placed(name="arm", mesh=0, skin=0), placed(children=[2]), placed(scale=[2] * 3)],
        "meshes": [{"primitives": [primitive], "weights": [0.5]}],
        "skins": [{"joints": [1, 2], "inverseBindMatrices": 4}],
        "accessors": accessors,
        "bufferViews": views,
        "buffers": [{"byteLength": len(data)}],
    }
    text = json.dumps(tree | more).encode()
    text += b" " * (-len(text) % 4)
    body = struct.pack("<I", len(text)) + b"JSON" + text + struct.pack("<I4s", len(data), b"BIN")
    path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(body + data)) + body + data)
    return path


def test_a_skinned_mesh_stands_as_in_blender(tmp_path):
    file, out = glb(tmp_path / "arm.glb"), tmp_path / "points.json"
    subprocess.run([*blender_python(), "-c", BLENDER, file, out], capture_output=True, check=False)
    ((name, corners),) = _pieces(file)
    expected = np.unique(json.loads(out.read_text()), axis=0)
    np.testing.assert_allclose(np.unique(corners.reshape(-1, 3), axis=0), expected, atol=1e-3)
    assert name == "arm"


def test_compression_is_named_and_not_called_damage(tmp_path):
    file = glb(tmp_path / "arm.glb", extensionsRequired=["KHR_draco_mesh_compression"])
    with pytest.raises(DatasetFactoryError, match=r"uses Draco compression.*Export it again"):
        _pieces(file)
