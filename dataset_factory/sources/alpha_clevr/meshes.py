"""A user's OBJ, GLB or STL file, as the pieces that are stored and rendered."""

import io
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...parallel.progress import note
from ...render.scene.recipe import MAX_PARTS, MESH_SUFFIXES, MeshFile
from ...render.scene.shapes import Mesh, store_meshes
from ...render.scene.values import unit
from ...schemas.errors import DatasetFactoryError, listing
from .gltf import as_posed

MAX_MESH_BYTES = 100 << 20
MAX_TRIANGLES = 500_000
#: Faces that meet at a smaller angle than this, in radians, are shaded as one curved surface.
_SMOOTH_ANGLE = 0.7
#: The columns that bring each axis up to z, and keep the mesh from being mirrored.
_AXES = {"x": [1, 2, 0], "y": [2, 0, 1], "z": [0, 1, 2]}
#: What exporters and trimesh call a piece that has no name.
_UNNAMED = re.compile(r"(geometry|gltf|mesh|node|object)?[\W\d_]*", re.IGNORECASE)


def stored_mesh(source: MeshFile) -> MeshFile:
    """Read and check the file. The result names the stored copy, and lists its parts."""
    path = Path(source.file).expanduser()
    parts = _parts(_pieces(path), source.parts, path)
    up = source.up or ("z" if path.suffix.lower() == ".stl" else "y")
    corners = _fitted([triangles[..., _AXES[up]] for triangles in parts.values()])
    meshes = [_shaded(own, path, name) for name, own in zip(parts, corners, strict=True)]
    if len(parts) > 1 and source.parts is True:
        note(f"{path.name} has the parts {listing(parts, 12)}. `parts: false` would join them.")
    named = {name: (name,) for name in parts} if len(parts) > 1 else False
    return MeshFile(file=store_meshes(meshes), up="z", parts=named)


def _pieces(path: Path) -> list[tuple[str, np.ndarray]]:
    """Each piece's name, and the (T, 3, 3) corners of its triangles."""
    if path.suffix.lower() not in MESH_SUFFIXES:
        raise DatasetFactoryError(f"{path} is no OBJ, GLB or STL file. Export it as one of those.")
    if not path.is_file():
        raise DatasetFactoryError(f"The mesh {path} does not exist.")
    if path.stat().st_size > MAX_MESH_BYTES:
        raise DatasetFactoryError(
            f"{path} is over the limit of {MAX_MESH_BYTES >> 20} MB for a mesh. Decimate it, or "
            "export it without its textures."
        )
    content = path.read_bytes()
    try:
        with warnings.catch_warnings(action="ignore"):
            scene: Any = _load(content, path) if content.strip() else None
            nodes = [(n, *scene.graph[n]) for n in scene.graph.nodes_geometry] if scene else []
            nodes = [(str(name), matrix, scene.geometry[key]) for name, matrix, key in nodes]
            nodes = [node for node in nodes if len(getattr(node[2], "faces", ()))]
            _check_count(sum(len(geometry.faces) for _, _, geometry in nodes), path)
            pieces = [(n, g.vertices[g.faces] @ m[:3, :3].T + m[:3, 3]) for n, m, g in nodes]
    except DatasetFactoryError:
        raise
    except Exception as error:  # trimesh lets through whatever its parsers raise
        raise DatasetFactoryError(
            f"{path} is damaged, or not what its name says: {type(error).__name__}: {error}"
        ) from error
    if not all(np.isfinite(corners).all() for _, corners in pieces):
        raise DatasetFactoryError(f"{path} is damaged: some of its coordinates are not numbers.")
    return sorted(pieces, key=lambda piece: piece[0])


def _load(content: bytes, path: Path) -> Any:
    """From bytes alone, so that a file can't draw in others. Its own colours are not used."""
    import trimesh

    kind, options = path.suffix.lower()[1:], dict[str, Any]()
    if kind == "glb":
        content, options = as_posed(content, path), {"merge_primitives": True}
    if kind == "obj":
        objects = len(set(re.findall(rb"^o +(.*)", content, re.MULTILINE))) > 1
        options = {"group_material": False, "split_objects": objects, "split_groups": not objects}
    return trimesh.load_scene(
        io.BytesIO(content), kind, process=False, skip_materials=True, **options
    )


def _check_count(triangles: int, path: Path) -> None:
    if not triangles:
        raise DatasetFactoryError(f"{path} has no faces: it is empty, cut short, or only points.")
    if triangles > MAX_TRIANGLES:
        raise DatasetFactoryError(
            f"{path} has {triangles:,} triangles, over the limit of {MAX_TRIANGLES:,}. Decimate "
            "it: an object covers only some thousands of pixels."
        )


def _parts(
    pieces: list[tuple[str, np.ndarray]], wanted: bool | dict[str, tuple[str, ...]], path: Path
) -> dict[str, np.ndarray]:
    names = [name for name, _ in pieces]
    if isinstance(wanted, dict):
        if (
            sorted(name for own in wanted.values() for name in own) != names
            or () in wanted.values()
        ):
            raise DatasetFactoryError(
                f"The `parts` of {path} must name each of its pieces once: {listing(names, 40)}."
            )
    elif not wanted or all(map(_UNNAMED.fullmatch, names)):
        wanted = {path.stem: tuple(names)}
    else:
        plain = {name: re.sub(r"[^\w -]+", "_", name)[:40].strip(" -") or "_" for name in names}
        wanted = {part: tuple(n for n in names if plain[n] == part) for part in plain.values()}
    if len(wanted) > MAX_PARTS:
        raise DatasetFactoryError(
            f"{path} has {len(wanted):,} parts, over the limit of {MAX_PARTS}. In the recipe's "
            "`meshes`, group them with `parts`, or join them with `parts: false`."
        )
    return {
        part: np.concatenate([corners for name, corners in pieces if name in own])
        for part, own in wanted.items()
    }


def _fitted(parts: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Stand the whole on the origin, as large as fits a cylinder of radius 1 and height 2."""
    points = np.concatenate(parts).reshape(-1, 3)
    low, high = points.min(axis=0), points.max(axis=0)
    foot = np.array([*(low + high)[:2] / 2, low[2]])
    size = max(np.linalg.norm((points - foot)[:, :2], axis=1).max(), (high - low)[2] / 2)
    return [(corners - foot) / (size or 1) for corners in parts]


def _shaded(corners: np.ndarray, path: Path, part: str) -> Mesh:
    """Triangles share a vertex, and its normal, where they meet smoothly."""
    import trimesh
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    real = np.linalg.norm(areas, axis=1) > 1e-12
    if not real.any():
        raise DatasetFactoryError(f"{path} is damaged: the faces of {part!r} have no area.")
    points, areas = corners[real].reshape(-1, 3), areas[real]
    joined = trimesh.Trimesh(points, np.arange(len(points)).reshape(-1, 3), process=False)
    joined.merge_vertices()
    smooth = joined.face_adjacency_angles < _SMOOTH_ANGLE
    pairs, edges = joined.face_adjacency[smooth], joined.face_adjacency_edges[smooth]
    # (pairs, two faces, two ends): which corner of each face lies at each end of their edge
    at = (joined.faces[pairs][:, :, None] == edges[:, None, :, None]).argmax(axis=3)
    one, other = (3 * pairs[..., None] + at).swapaxes(0, 1).reshape(2, -1)
    links = coo_array((np.ones(len(one)), (one, other)), (len(points), len(points)))
    count, vertex = connected_components(links, directed=False)
    vertices, normals = np.zeros((2, count, 3))
    vertices[vertex] = points
    np.add.at(normals, vertex, unit(areas).repeat(3, axis=0) * joined.face_angles.reshape(-1, 1))
    return Mesh(vertices, unit(normals), vertex.reshape(-1, 3))
